export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f4f5f7; --card: #fff; --inset: #f6f7f9; --line: #d9dde3; --text: #171b21; --quiet: #565f6c;
  --accent: #1d4fd7; --on-accent: #fff; --old: #9c1c1c; --old-ground: #fdf0f0; --new: #11602f; --new-ground: #eaf8ef;
  --warn: #633c00; --warn-ground: #fff3d1; --warn-line: #d98c00;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1116; --card: #181c23; --inset: #11151b; --line: #323a46; --text: #e9edf2; --quiet: #a0aab8;
    --accent: #8fb1ff; --on-accent: #0b1530; --old: #ffb0aa; --old-ground: #331c1e; --new: #8fe3ab; --new-ground: #142b1f;
    --warn: #ffe2a1; --warn-ground: #382a0a; --warn-line: #e0a526;
  }
}
* { box-sizing: border-box; }
body { margin: 0; padding: 2rem 1rem; background: var(--page); color: var(--text); font: 1rem/1.5 system-ui, sans-serif; }
header, main { max-width: 44rem; margin: 0 auto; }
header { padding: 0 .25rem .75rem; color: var(--quiet); font-size: .875rem; }
header b { color: var(--text); margin-right: .5rem; }
main { padding: 1.75rem; background: var(--card); border: 1px solid var(--line); border-radius: .75rem; overflow-wrap: anywhere; }
main > :last-child { margin-bottom: 0; }
h1 { margin: 0 0 .5rem; font-size: 1.5rem; line-height: 1.25; overflow: hidden; }
h1.approved { color: var(--new); }
h1.declined { color: var(--old); }
h2, label { display: block; margin: 1.5rem 0 .5rem; font-size: .9375rem; font-weight: 600; }
p { margin: .5rem 0; }
a { color: var(--accent); }
.quiet, dt, thead th { color: var(--quiet); font-weight: 400; }
dl { display: grid; grid-template-columns: max-content 1fr; align-items: baseline; gap: .25rem 1.25rem; margin: 1rem 0 0; font-size: .9375rem; }
dd { margin: 0; }
dd b { display: inline-block; }
.warning { margin: 1rem 0; padding: .75rem 1rem; border: 1px solid var(--warn-line); border-left-width: .375rem; border-radius: .5rem; background: var(--warn-ground); color: var(--warn); }
.warning b { display: block; }
pre, code, tbody { font: .8125rem/1.55 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
pre { margin: 0; white-space: pre-wrap; overflow: hidden; }
section > pre { padding: .75rem 1rem; background: var(--inset); border: 1px solid var(--line); border-radius: .5rem; }
table { width: 100%; table-layout: fixed; border-collapse: collapse; }
th, td { padding: .5rem .75rem; text-align: left; vertical-align: top; border-bottom: 1px solid var(--line); }
th:first-child { width: 28%; padding-left: 0; }
thead th { padding-top: 0; font-size: .8125rem; }
.before { background: var(--old-ground); color: var(--old); }
.after { background: var(--new-ground); color: var(--new); }
form { margin-top: 1.75rem; border-top: 1px solid var(--line); }
label { margin-top: 1.25rem; }
textarea { display: block; width: 100%; padding: .5rem .75rem; border: 1px solid var(--quiet); border-radius: .5rem; background: none; color: inherit; font: inherit; resize: vertical; }
.choices { display: flex; gap: .75rem; margin-top: 1rem; }
button { flex: 1; min-height: 3rem; border: 1px solid var(--quiet); border-radius: .5rem; background: none; color: inherit; font: inherit; font-weight: 600; cursor: pointer; }
button[value=approve] { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
button:hover { opacity: .85; }
:focus-visible { outline: 3px solid var(--accent); outline-offset: 2px; }
@media (max-width: 34rem) {
  body { padding: 1rem .5rem; }
  main { padding: 1.25rem 1rem; }
  h1 { font-size: 1.25rem; }
  thead th:first-child { display: none; }
  tr { display: grid; grid-template-columns: 1fr 1fr; }
  thead th { padding-bottom: 0; border: 0; }
  tbody th:first-child { grid-column: span 2; width: auto; padding-bottom: .25rem; border: 0; }
  td { border: 0; }
}
`
