// What is this code's story? All that is known about one agent.
import { fileAgentsPath, getAll } from "../api.js";
import { Source } from "../code.js";
import { useLive } from "../live.js";
import { EventRow } from "../map/rows.js";
import { Finding, isAboutCode } from "../needs/findings.js";
import { Proposal } from "../needs/proposals.js";
import { agentUrl, useTitle } from "../router.js";
import { html, useState } from "../ui.js";
import { AgentLink, Card, Crumbs, Empty, Kinds, List, Notice, Pending, Tag, Time, useFirst } from "../widgets.js";
import { nameOf } from "../words.js";
import { Chat } from "./chat.js";
import { Links } from "./links.js";
import { Notes } from "./notes.js";
import { Past } from "./past.js";

/** The line that the address names, as in `#L12`. */
function lineInAddress() {
  const [, line] = location.hash.match(/^#L(\d+)$/) ?? [];
  return line && { line: Number(line) };
}

function Code({ agent, source: { data, error }, findings, sought }) {
  const title = agent.status !== "active" ? "Last source" : data?.obstacle ? "Last good source" : "Source";
  return html`<${Card} title=${title} aside=${html`<span class="path">lines ${agent.start_line}–${agent.end_line}</span>`}>
    ${!data && html`<${Pending} error=${error} />`}
    ${data && !data.source && html`<${Empty} text="There is no code here." />`}
    ${data?.source && html`<${Source} agent=${agent} source=${data.source} start=${data.start_line}
      marked=${findings.map(({ line }) => line)} sought=${sought} />`}
  <//>`;
}

/** Why the page may not show the code as it is now. */
function Caveat({ agent, obstacle }) {
  if (agent.status === "active") {
    return obstacle && html`<p class="banner" role="status">${obstacle}. This page shows the code as Remora last read it.</p>`;
  }
  return html`<p class="banner" role="status">
    ${obstacle ? `Remora no longer sees this code, and ${obstacle}. Its` : "This code is gone, and its"} memory is kept.${" "}
    If it lives on under another name, run <code>remora rebind ${agent.agent_id} NEW</code>.
  </p>`;
}

function Members({ members }) {
  const [shown, more] = useFirst(members, 40);
  return html`<${Card} title="Defines" count=${members.length}>
    <div class="chips">${shown.map(({ agent_id, name }) => html`<a class="name" href=${agentUrl(agent_id)}>${name}</a>`)}</div>
    ${more}
  <//>`;
}

function Moment({ entry: { kinds, fqn, old_fqn, confidence, cause, time } }) {
  const named = kinds.includes("moved") ? (each) => each : nameOf;
  // The code may be years older than its agent.
  const isFirst = kinds.includes("created");
  return html`<li>
    <div class="heading">
      ${isFirst ? html`<${Tag}>first seen by Remora<//>` : html`<${Kinds} kinds=${kinds} />`}
      ${cause === "git" && html`<${Tag}>git<//>`}
      ${confidence > 0 && confidence < 1 && html`<span class="muted">${Math.min(99, Math.round(confidence * 100))}% sure</span>`}
      <${Time} time=${time} />
    </div>
    ${old_fqn && old_fqn !== fqn && html`<p class="name"><span class="muted">${named(old_fqn)} → </span>${named(fqn)}</p>`}
    ${isFirst && html`<p class="path">as ${fqn}</p>`}
  </li>`;
}

function Life({ agent }) {
  const { data, error } = useLive(`/agents/${agent.agent_id}/history`, getAll);
  return html`<${Card} title="Life"><div class="life">
    <${List} items=${data?.toReversed()} error=${error} step=${6} empty="Nothing is recorded.">
      ${(entry) => html`<${Moment} entry=${entry} />`}
    <//>
  </div><//>`;
}

/** The chat shows the messages that wait. */
function Inbox({ agent }) {
  const events = agent.inbox.filter((event) => !(event.type === "AgentMessageEvent" && event.text));
  return html`<${Card} title="Inbox" count=${events.length}>
    <${List} items=${events.toReversed()} step=${5} empty="No change waits. Changes to this code, or to what it calls, arrive here.">
      ${(event) => html`<${EventRow} event=${event} />`}
    <//>
  <//>`;
}

function Page({ agent, project, usage }) {
  const own = `agent_id=${agent.agent_id}`;
  const isActive = agent.status === "active";
  const notes = useLive(`/notes?${own}`, getAll);
  const found = useLive(`/findings?${own}`, getAll);
  const open = useLive(`/proposals?status=open&${own}`, getAll);
  const source = useLive(`/agents/${agent.agent_id}/source`);
  const file = useLive(fileAgentsPath(agent.file_path), getAll).data;
  const [findings, proposals, inFile] = [found.data?.filter(isAboutCode) ?? [], open.data ?? [], file ?? []];
  const [sought, seek] = useState(lineInAddress);
  // What stands above the source would push the line out of sight if it came later.
  const isLaidOut = [notes, found, open].every(({ data, error }) => data || error);
  const finding = (each) => html`<${Finding} key=${each.finding_id} finding=${each} notes=${notes.data}
    place=${html`<button class="link" onClick=${() => seek({ line: each.line })}>Line ${each.line}</button>`} />`;
  const isFileGone = !isActive && file?.length === 0;
  const members = inFile.filter((each) => each.parent_id === agent.agent_id);
  const parent = inFile.find((each) => each.agent_id === agent.parent_id);
  return html`<div class="page">
    <header class="title">
      <${Crumbs} project=${project} path=${isFileGone ? "" : agent.file_path} />
      <div class="heading">
        <h1 class="name">${nameOf(agent.fqn)}</h1>
        <${Tag}>${agent.kind || agent.node_type}<//>
        ${!isActive && html`<${Tag} tone="bad">removed<//>`}
        ${parent && html`<span class="muted">${isActive ? "in" : "was in"} <${AgentLink} id=${parent.agent_id} fqn=${parent.fqn} /></span>`}
        ${isFileGone && html`<span class="muted">was ${agent.fqn}</span>`}
      </div>
      <${Caveat} agent=${agent} obstacle=${source.data?.obstacle} />
    </header>
    <div class="columns">
      <div>
        ${findings.length > 0 && html`<${Card} title="Findings" count=${findings.length}>
          <${List} items=${findings}>${finding}<//>
        <//>`}
        ${proposals.length > 0 && html`<${Card} title="Proposals" count=${proposals.length}>
          <${List} items=${proposals}>${(each) => html`<${Proposal} key=${each.proposal_id} proposal=${each} />`}<//>
        <//>`}
        <${Code} agent=${agent} source=${source} findings=${findings} sought=${isLaidOut ? sought : undefined} />
        ${members.length > 0 && html`<${Members} members=${members} />`}
        ${isActive && html`<${Links} agent=${agent} />`}
        <${Past} key=${agent.agent_id} agent=${agent} />
      </div>
      <div>
        <${Notes} agent=${agent} notes=${notes} findings=${findings} />
        <${Chat} agent=${agent} usage=${usage} />
        <${Life} agent=${agent} />
        ${isActive && html`<${Inbox} agent=${agent} />`}
      </div>
    </div>
  </div>`;
}

export function Story({ id, project, usage }) {
  const { data: agent, error } = useLive(`/agents/${encodeURIComponent(id)}`);
  const isUnknown = error?.status === 404;
  useTitle(isUnknown ? "No such agent" : agent ? nameOf(agent.fqn) + (agent.status === "active" ? "" : " (removed)") : "Agent");
  if (isUnknown) return html`<${Notice} title="No such agent" text="It may have been deleted. Press \`/\` to search for the code by name." />`;
  return agent ? html`<${Page} agent=${agent} project=${project} usage=${usage} />` : html`<${Pending} error=${error} />`;
}
