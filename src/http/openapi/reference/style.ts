export const style: string = `
:root { color-scheme: light dark; --page: #fff; --text: #1b1e24; --muted: #565e6b; --line: #e3e5ea;
  --surface: #f6f7f9; --accent: #3452c7; --write: #17703f; --danger: #b92027; }
@media (prefers-color-scheme: dark) {
  :root { --page: #17191d; --text: #e6e8ec; --muted: #a6adb9; --line: #2e3239;
    --surface: #1f2227; --accent: #9db0f7; --write: #5fd08d; --danger: #ff8f8f; }
}
* { box-sizing: border-box; }
body { display: flex; gap: 3rem; max-width: 76rem; margin: 0 auto; padding: 0 1.25rem 4rem;
  font: 15px/1.55 system-ui, sans-serif; background: var(--page); color: var(--text); }
nav { position: sticky; top: 0; flex: 0 0 11rem; max-height: 100vh; padding: 2.75rem 0 1rem; overflow-y: auto; }
nav a { display: block; padding: .25rem .6rem; border-radius: 6px; color: var(--muted); text-decoration: none; }
nav a:hover, summary:hover { background: var(--surface); color: var(--text); }
main { flex: 1; min-width: 0; overflow-wrap: anywhere; }
h1 { margin: 2.5rem 0 1rem; font-size: 2rem; letter-spacing: -.02em; }
h2 { margin: 2rem 0 .75rem; padding-top: 1rem; font-size: 1.3rem; }
h3 { margin: 1.75rem 0 .4rem; font-size: 1rem; scroll-margin-top: 1rem; }
p { max-width: 46rem; margin: .5rem 0; }
a, :target { color: var(--accent); }
code, .type, summary b { font: 13px/1.7 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
p code, main > ul:not(.fields) code { padding: .1em .3em; border-radius: 4px; background: var(--surface); }
details { border-top: 1px solid var(--line); color: var(--text) !important; }
details > div { padding: 0 .5rem 1.25rem 4.75rem; }
details h3 { margin-top: 1.1rem; font-size: .85rem; }
summary { display: flex; flex-wrap: wrap; gap: 0 .75rem; align-items: baseline; padding: .55rem .5rem; cursor: pointer; }
summary b { width: 3.5rem; font-weight: 700; color: var(--write); }
summary .get { color: var(--accent); }
summary .delete { color: var(--danger); }
summary span { margin-left: auto; color: var(--muted); }
.fields { margin: 0; padding: 0; list-style: none; }
.fields li { display: grid; grid-template-columns: 11rem minmax(0, 1fr); gap: 0 1rem; align-items: baseline; padding: .2rem 0; }
.fields .fields { grid-column: 1 / -1; margin: .2rem 0 0 .25rem; padding-left: 1rem; border-left: 2px solid var(--line); }
.name { font-weight: 600; }
.type, .note, .name span { color: var(--muted); }
.note { font-size: .875rem; }
.fields .note { margin: 0; }
@media (max-width: 48rem) {
  body, .fields li { display: block; }
  nav { position: static; display: flex; flex-wrap: wrap; padding: 1rem 0 0; }
  summary span { flex-basis: 100%; }
  details > div { padding-left: .5rem; }
}
`;
