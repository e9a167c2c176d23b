// A test's process ends long before optimising PGlite's WebAssembly pays, and that costs it a second of CPU.
require('node:v8').setFlagsFromString('--wasm-tiering-budget=100000000 --wasm-lazy-validation');
