// @ts-check
// The commits that changed this code, and what usually changes with it.
import { get } from "../api.js";
import { Diff } from "../code.js";
import { useLive } from "../live.js";
import { agentUrl } from "../router.js";
import { html, useEffect, useState } from "../ui.js";
import { Card, Empty, Kinds, List, Pending, Tag, Time } from "../widgets.js";
import { counted, nameOf, pathOf, visible } from "../words.js";

/**
 * @typedef {{fqn: string, old_fqn: string | null, kinds: string[], remark: string | null}} Change
 * @typedef {Change & {commit: string, author: string, time: string, subject: string, body: string}} Commit
 * @typedef {{agent_id: string, fqn: string, together: number, commits: number}} Partner
 * @typedef {{uncommitted: Change | null, commits: Commit[], partners: Partner[], not_followed: string[], is_pending: boolean}} Why
 */

const PENDING_MS = 500;
// A commit changes no file, so no event tells of it.
const UNCOMMITTED_MS = 3000;

/** @param {{change: Change}} props */
function Marks({ change: { kinds, remark } }) {
  if (remark === "removed" || remark === "restored" || remark === "extracted") return html`<${Kinds} kinds=${[remark]} />`;
  return kinds.includes("cosmetic") ? html`<${Tag}>${remark ?? "cosmetic"}<//>` : html`<${Kinds} kinds=${kinds} />`;
}

/** @param {{change: Change, today: string}} props */
function Then({ change: { fqn, old_fqn, kinds }, today }) {
  if (!old_fqn) return (fqn !== today || kinds.includes("created")) && html`<p class="path">as ${fqn}</p>`;
  const [was, is] = pathOf(old_fqn) === pathOf(fqn) ? [nameOf(old_fqn), nameOf(fqn)] : [old_fqn, fqn];
  return html`<p class="name"><span class="muted">${was} → </span>${is}</p>`;
}

/** @param {{commit: Commit, path: string, today: string}} props */
function Row({ commit, path, today }) {
  const [isOpen, setOpen] = useState(false);
  const [{ diff, error }, setLoaded] = useState({});
  function toggle() {
    setOpen(!isOpen);
    if (diff !== undefined) return;
    get(`${path}?diff=true&commit=${commit.commit}`).then(
      ({ commits }) => setLoaded({ diff: commits[0]?.diff ?? "" }),
      (failure) => setLoaded({ error: failure }),
    );
  }
  return html`<li>
    <div class="heading">
      <${Marks} change=${commit} /><span class="muted">${visible(commit.author)}</span><${Time} time=${commit.time} />
    </div>
    <button class="subject" aria-expanded=${isOpen} onClick=${toggle}>
      ${visible(commit.subject)} <span class="path">${commit.commit.slice(0, 10)}</span>
    </button>
    ${commit.body && html`<p class="prose muted ${isOpen ? "" : "folded"}">${visible(commit.body)}</p>`}
    <${Then} change=${commit} today=${today} />
    ${isOpen && diff === undefined && html`<${Pending} error=${error} />`}
    ${isOpen && diff && html`<${Diff} diff=${diff} />`}
    ${isOpen && diff === "" && html`<${Empty} text="Its text did not change." />`}
  </li>`;
}

/** @param {{agent: {agent_id: string, fqn: string}}} props */
export function Past({ agent }) {
  const path = `/agents/${agent.agent_id}/why`;
  const [attempt, setAttempt] = useState(0);
  const [isWhole, setWhole] = useState(false);
  /** @type {{data?: Why, error?: Error}} */
  const { data, error } = useLive(`${path}?attempt=${attempt}`);
  useEffect(() => {
    if (!data?.is_pending && !data?.uncommitted) return;
    const timer = setTimeout(() => setAttempt(attempt + 1), data.is_pending ? PENDING_MS : UNCOMMITTED_MS);
    return () => clearTimeout(timer);
  }, [data]);
  if (!data) return html`<${Card} title="Commits"><${Pending} error=${error} /><//>`;

  const real = data.commits.filter(({ kinds }) => !kinds.includes("cosmetic"));
  const folded = data.commits.length - real.length;
  const gaps = data.is_pending ? "Reading the history…" : data.not_followed.join(" ");
  return html`<${Card} title="Commits" count=${data.commits.length}>
    ${data.uncommitted && html`<div class="padded uncommitted">
      <div class="heading"><${Marks} change=${data.uncommitted} /><span class="muted">Not committed</span></div>
      <${Then} change=${data.uncommitted} today=${agent.fqn} />
    </div>`}
    ${real.length + (isWhole ? folded : 0) > 0 && html`<div class="life"><${List} items=${isWhole ? data.commits : real} step=${10}>
      ${(/** @type {Commit} */ each) => html`<${Row} key=${each.commit} commit=${each} path=${path} today=${agent.fqn} />`}
    <//></div>`}
    ${folded > 0 && html`<button class="more" onClick=${() => setWhole(!isWhole)}>
      ${isWhole ? "Hide" : "Show"} ${counted(folded, "commit")} of only comments or layout
    </button>`}
    ${data.partners.length > 0 && html`<div class="chips tested" role="group" aria-label="Usually changes with">
      <h3>Usually changes with</h3>
      ${data.partners.map(({ agent_id, fqn, together, commits }) => html`<a class="name" href=${agentUrl(agent_id)}
        title="${fqn}, in ${together} of ${counted(commits, "edit")}">${nameOf(fqn)}</a>`)}
    </div>`}
    ${gaps && html`<${Empty} text=${gaps} />`}
  <//>`;
}
