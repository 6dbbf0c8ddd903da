// A picture of what leads to an agent, and what it leads to.
import { useLive } from "../live.js";
import { agentUrl } from "../router.js";
import { html } from "../ui.js";
import { AgentLink, Card, Empty, Pending, useFirst } from "../widgets.js";
import { nameOf, pathOf } from "../words.js";

const INWARD = { callers: "calls it", subclasses: "extends it", importers: "imports it" };
const OUTWARD = { bases: "base", callees: "called" };

const gathered = (links, roles) =>
  Object.entries(roles).flatMap(([field, role]) => links[field].map((agent) => ({ ...agent, field, role })));

/** The class or function that holds it, or else its file. */
const ownerOf = (fqn) => (fqn.includes("::") && nameOf(fqn).split(".").at(-2)) || pathOf(fqn);

const Side = ({ agents, label, none }) => html`<ul aria-label=${label}>
  ${agents.map(({ agent_id, fqn, name, field, role }) => html`<li><a href=${agentUrl(agent_id)} title=${fqn}>
    <span class="name">${name}</span>
    <span class="path">${field.startsWith("call") ? "" : `${role} · `}${ownerOf(fqn)}</span>
  </a></li>`)}
  ${!agents.length && html`<li class="none">${none}</li>`}
</ul>`;

/** Curves between the middle and each of `count` rows. The picture is stretched to the height of `rows`. */
function Wires({ count, rows, inward }) {
  const curve = (_, index) => {
    const y = index + 0.5 - count / 2;
    const [from, to] = inward ? [y, 0] : [0, y];
    return html`<path d="M0 ${from} C.55 ${from} .45 ${to} 1 ${to}" />`;
  };
  return html`<div class="wires"><svg viewBox="0 ${-rows / 2} 1 ${rows}" preserveAspectRatio="none" aria-hidden="true">
    ${Array.from({ length: count }, curve)}
  </svg></div>`;
}

function Picture({ agent, links }) {
  const [inward, moreIn] = useFirst(gathered(links, INWARD), 7);
  const [outward, moreOut] = useFirst(gathered(links, OUTWARD), 7);
  const rows = Math.max(inward.length, outward.length);
  if (!rows && (links.not_followed.length || links.possible_callers.length || links.seen_callers.length || links.tests.length)) return null;
  if (!rows) return html`<${Empty} text="No link to or from this code is known. Calls that only resolve at run time are not followed." />`;
  return html`
    <div class="graph">
      <h3>Used by</h3><h3 class="last">Uses</h3>
      <${Side} agents=${inward} label="Used by" none="Nothing known" />
      <${Wires} count=${inward.length} rows=${rows} inward />
      <span class="name centre" title=${agent.fqn}>${agent.name}</span>
      <${Wires} count=${outward.length} rows=${rows} />
      <${Side} agents=${outward} label="Uses" none="Nothing known" />
      <div>${moreIn}</div><div class="last">${moreOut}</div>
    </div>`;
}

function Tested({ links }) {
  const [seen, moreSeen] = useFirst(links.seen_callers, 7);
  const [tests, moreTests] = useFirst(links.tests, 4);
  return html`
    ${seen.length > 0 && html`<div class="chips tested" role="group" aria-label="Seen callers">
      <h3 title="They called it while the tests ran">Seen callers</h3>
      ${seen.map(({ agent_id, fqn }) => html`<${AgentLink} id=${agent_id} fqn=${fqn} />`)}
    </div>${moreSeen}`}
    ${tests.length > 0 && html`<div class="chips tested" role="group" aria-label="Tested by">
      <h3>Tested by</h3>${tests.map(({ agent_id, fqn }) => html`<${AgentLink} id=${agent_id} fqn=${fqn} />`)}
    </div>${moreTests}`}`;
}

function Unsure({ links }) {
  const [possible, more] = useFirst(links.possible_callers, 7);
  return html`
    ${possible.length > 0 && html`<div class="chips tested" role="group" aria-label="Possible callers">
      <h3 title="They call this name, and may mean other code">Possible callers</h3>
      ${possible.map(({ agent_id, fqn }) => html`<${AgentLink} id=${agent_id} fqn=${fqn} />`)}
    </div>${more}`}
    ${links.not_followed.length > 0 && html`<${Empty} text=${links.not_followed.join(" ")} />`}`;
}

export function Links({ agent }) {
  const { data, error } = useLive(`/agents/${agent.agent_id}/links`);
  return html`<${Card} title="Callers and callees">
    ${data ? html`<${Picture} agent=${agent} links=${data} /><${Tested} links=${data} /><${Unsure} links=${data} />` : html`<${Pending} error=${error} />`}
  <//>`;
}
