// A test's process ends long before most optimising pays, and that is a third of what it takes to start.
// So V8 optimises only what is very hot.
const flags = ['--wasm-tiering-budget=2000000000', '--wasm-lazy-validation'];
// Later versions of Node have no such flag, and would say so in the output.
if (process.versions.node.startsWith('20.')) flags.push('--interrupt-budget=2000000');
require('node:v8').setFlagsFromString(flags.join(' '));
