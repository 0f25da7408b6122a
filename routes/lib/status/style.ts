import { html } from './parts.js'

/** On a narrow screen each table row becomes a card, whose cells take their heading from `data-head`. */
export const STYLE = html`
:root {
  color-scheme: light dark;
  --good: #116329; --bad: #b3261e; --caution: #7d5200; --muted: #595959; --line: #8884; --tint: #8881;
}
@media (prefers-color-scheme: dark) { :root { --good: #56d364; --bad: #ff8d85; --caution: #e3b341; --muted: #b0b0b0 } }
html { background: Canvas }
body {
  font: 15px/1.5 system-ui, sans-serif;
  max-width: 72rem; margin: 1.25rem auto; padding: 0 1rem;
  overflow-wrap: anywhere;
}
h1 { margin: 0; font-size: 1.3rem }
h2 { margin: 2rem 0 .4rem; font-size: 1.1rem }
p { margin: .3rem 0 }
small, details { font-size: .85rem }
details ul { margin: 0; padding-left: 1.1rem }
form { margin-top: 1rem }
label { display: block }
input, button {
  font: inherit; padding: .2rem .6rem;
  color: CanvasText; background: var(--tint); border: 1px solid var(--muted); border-radius: 4px;
}
input { width: min(26rem, 100% - 6rem) }
code { background: var(--tint); padding: 0 .2rem; border-radius: 3px }
time { white-space: nowrap }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; margin-top: 1rem }
footer { margin-top: 2rem }

.card {
  margin-top: 1rem; padding: .8rem 1.1rem;
  border: 1px solid var(--line); border-left: 6px solid; border-radius: 6px;
}
.card h2 { margin: 0 }
.card ul { margin: .3rem 0 0; padding-left: 1.1rem }
.card p, .card ul, .card summary, #spec2 h2 { color: CanvasText }
.card strong { font-size: 1.8rem }
.good { color: var(--good) }
.bad { color: var(--bad) }
.caution { color: var(--caution) }
.muted { color: var(--muted) }

table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .35rem .6rem; border-bottom: 1px solid var(--line) }
th, .word { white-space: nowrap }
td { min-width: 2.5rem }
@media (min-width: 64rem) {
  td[data-head=Pool], td[data-head=Node] { min-width: 6rem }
  td:has(> .address) { min-width: 8.5rem }
  td:is([data-head=Why], [data-head=Details], [data-head=Reason]) { min-width: 14rem }
}
td[colspan] .word { white-space: normal }
td[colspan] { text-align: center; background: var(--tint); border-left: 3px solid Canvas }
#pools th + th { text-align: center }

@media (width < 64rem) {
  thead { display: none }
  table, tbody { display: block }
  tr { display: flex; flex-wrap: wrap; gap: .2rem 1rem; padding: .5rem 0; border-bottom: 1px solid var(--line) }
  td, td[colspan] { padding: 0; border: 0; text-align: left; background: none }
  td:first-child, td:is([data-head=Why], [data-head=Details], [data-head=Reason]) { width: 100% }
  .word { white-space: normal }
  td:empty { display: none }
  td + td::before { content: attr(data-head); display: block; font-size: .75rem; color: var(--muted) }
  :is(#blockers, #findings) td::before { content: none }
}`
