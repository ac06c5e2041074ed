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
header, nav, .account { display: flex; flex-wrap: wrap; align-items: baseline; justify-content: space-between; gap: 0 .75rem; }
header { padding: 0 .25rem .75rem; font-size: .875rem; overflow-wrap: anywhere; }
.account { color: var(--quiet); }
.account button { flex: none; min-height: 0; padding: .25rem 0; border: 0; color: var(--accent); font-weight: 400; text-decoration: underline; }
main { padding: 1.75rem; background: var(--card); border: 1px solid var(--line); border-radius: .75rem; overflow-wrap: anywhere; }
main > :last-child { margin-bottom: 0; }
h1 { margin: 0 0 .5rem; font-size: 1.5rem; line-height: 1.25; overflow: hidden; }
h1.good { color: var(--new); }
h1.bad { color: var(--old); }
h1.doubt { color: var(--warn); }
h1 .target { color: var(--accent); }
.subject { font-size: 1.125rem; font-weight: 600; }
h2, label { display: block; margin: 1.5rem 0 .5rem; font-size: .9375rem; font-weight: 600; }
p { margin: .5rem 0; }
a { color: var(--accent); }
.quiet, dt, thead th { color: var(--quiet); font-weight: 400; }
dl { display: grid; grid-template-columns: max-content 1fr; align-items: baseline; gap: .25rem 1.25rem; margin: 1rem 0 0; font-size: .9375rem; }
dd { margin: 0; }
.warning { margin: 1rem 0; padding: .75rem 1rem; border: 1px solid var(--warn-line); border-left-width: .375rem; border-radius: .5rem; background: var(--warn-ground); color: var(--warn); }
.note { margin: .75rem 0; padding: .75rem 1rem; border-left: .375rem solid var(--accent); border-radius: .5rem; background: var(--inset); }
.warning b { display: block; }
main > .warning:first-child { margin-top: 0; }
.about { display: flex; flex-wrap: wrap; gap: .375rem; margin: .75rem 0; padding: 0; list-style: none; font-size: .875rem; }
.about li { padding: .125rem .5rem; background: var(--inset); border: 1px solid var(--line); border-radius: .375rem; overflow: hidden; }
.tag { padding: .0625rem .5rem; border-radius: 1rem; background: var(--inset); color: var(--quiet); font-size: .75rem; font-weight: 600; white-space: nowrap; }
.tag.succeeded { background: var(--new-ground); color: var(--new); }
.tag.failed { background: var(--old-ground); color: var(--old); }
.tag.unknown { background: var(--warn-ground); color: var(--warn); }
pre, code, tbody, .gist { font: .8125rem/1.55 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
pre { margin: 0; white-space: pre-wrap; overflow: hidden; }
.inset, .block > pre { margin-bottom: .5rem; padding: .75rem 1rem; background: var(--inset); border: 1px solid var(--line); border-radius: .5rem; }
table { width: 100%; table-layout: fixed; border-collapse: collapse; }
th, td { padding: .5rem .75rem; text-align: left; vertical-align: top; border-bottom: 1px solid var(--line); }
th:first-child { width: 28%; padding-left: 0; }
thead th { padding-top: 0; font-size: .8125rem; }
.before { background: var(--old-ground); color: var(--old); }
.after { background: var(--new-ground); color: var(--new); }
td.sent { background: var(--inset); }
td.diff { padding: 0; background: var(--inset); }
.diff pre { padding: 0 .75rem; }
summary { padding: .375rem 0; color: var(--accent); font-size: .9375rem; cursor: pointer; }
dl + .block { margin-top: .75rem; }
.group { margin: .75rem 0; padding: .75rem 1rem .375rem; border: 1px solid var(--line); border-radius: .5rem; }
.group.deletes { border-left: .375rem solid var(--old); }
.group > h2 { margin: 0 0 .25rem; font-size: 1rem; }
.gist { display: block; margin: 0; color: var(--quiet); }
.step { border-top: 1px solid var(--line); }
.group > .step:first-of-type { margin-top: .5rem; }
.step > summary { display: grid; grid-template-columns: auto 1fr auto; gap: .625rem; align-items: baseline; color: inherit; overflow: hidden; }
.step > summary::after { content: "+" / ""; color: var(--accent); font-weight: 600; }
.step[open] > summary::after { content: "−" / ""; }
.step[open] > summary .gist { display: none; }
.step[open] { padding-bottom: .5rem; }
.step h2 { margin-top: .5rem; }
.number { min-width: 1.625rem; color: var(--quiet); font-size: .8125rem; font-variant-numeric: tabular-nums; }
progress { display: block; width: 100%; margin-top: 1rem; accent-color: var(--accent); }
.outcomes { margin: 0; padding: 0; list-style: none; font-size: .9375rem; }
.outcomes li { display: flex; gap: .625rem; align-items: baseline; padding: .375rem 0; border-top: 1px solid var(--line); }
.tag.pending, .tag.dispatched { color: var(--accent); }
.inbox { margin: 0; padding: 0; list-style: none; }
.inbox li { position: relative; display: grid; grid-template-columns: 1fr auto; gap: .125rem .75rem; align-items: baseline; padding: .75rem 0; border-top: 1px solid var(--line); }
.inbox a { color: inherit; font-weight: 600; text-decoration: none; overflow: hidden; }
.inbox a::after { content: ""; position: absolute; inset: 0; }
.inbox a:hover { color: var(--accent); text-decoration: underline; }
.inbox p, .inbox progress { grid-column: span 2; margin: 0; }
.inbox p { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: .875rem; }
.held { margin: 0; padding: 0; list-style: none; }
.held li { display: flex; align-items: center; justify-content: space-between; gap: .75rem; padding: .75rem 0; border-top: 1px solid var(--line); }
.held p { margin: 0; font-size: .875rem; }
.held form { flex: none; }
.held button { min-height: 2.5rem; padding: 0 .75rem; }
.decision { margin-top: 1rem; border-top: 1px solid var(--line); }
label { margin-top: 1rem; }
textarea, input { display: block; width: 100%; padding: .5rem .75rem; border: 1px solid var(--quiet); border-radius: .5rem; background: none; color: inherit; font: inherit; resize: vertical; }
.choices { display: flex; gap: .75rem; margin-top: 1rem; }
button { flex: 1; min-height: 3rem; border: 1px solid var(--quiet); border-radius: .5rem; background: none; color: inherit; font: inherit; font-weight: 600; cursor: pointer; }
button.primary { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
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
  td.diff, td.sent { grid-column: span 2; }
  table.sent thead { display: none; }
  .group { padding-inline: .625rem; }
}
`
