// Talking to an agent. A message waits in its inbox until a turn answers it.
import { Action, Compose } from "../actions.js";
import { post } from "../api.js";
import { useLive } from "../live.js";
import { html, useLayoutEffect, useRef } from "../ui.js";
import { Card, Empty, Failure, Folded, Pending, Sentence, Tag } from "../widgets.js";
import { nameOf } from "../words.js";

const NO_MODEL =
  "No model is set, so nothing is sent anywhere. To chat, set `REMORA_MODEL` and restart `remora serve`. " +
  "Until then a message waits in the inbox, unless a role takes it.";
const INVITATION = "Ask what it does or who depends on it, or ask for a change. A change comes back as a proposal.";
const STYLES = { user: "mine", self: "" };
const SENDERS = { user: "You", task: "A task", remora: "Remora" };

function Bubble({ message: { sender, from_fqn, to_fqn, text, status, error } }) {
  const isLabelled = to_fqn || !(sender in STYLES);
  return html`<div class="bubble ${STYLES[sender] ?? "other"} ${status ?? ""}">
    ${isLabelled && html`<span class="path" title=${from_fqn}>
      ${SENDERS[sender] ?? nameOf(from_fqn)}${to_fqn && `, to ${nameOf(to_fqn)}`}
    </span>`}
    <${Folded} text=${text} />
    ${status === "failed" && html`<div role="alert" class="muted"><${Tag} tone="bad">failed<//> <${Sentence} text=${error ?? ""} /></div>`}
    ${status === "waiting" && error && html`<div class="muted"><${Tag} tone="warm">to be tried again<//> <${Sentence} text=${error} /></div>`}
  </div>`;
}

export function Chat({ agent, usage }) {
  const path = `/agents/${agent.agent_id}`;
  const { data, error } = useLive(`${path}/chat`);
  const turn = useLive(`/turns?limit=1&agent_id=${agent.agent_id}`).data?.items[0];
  const log = useRef();
  // Whoever has scrolled up is reading, and is left there.
  const isAtEnd = useRef(true);
  const all = data ? [...data.messages, ...data.unanswered] : [];
  const isActive = agent.status === "active";
  const hasFailed = all.some(({ status }) => status === "failed");
  const isWorking = turn?.status === "running" || (turn?.status === "queued" && !data?.waiting && !usage?.paused);
  useLayoutEffect(() => {
    if (log.current && isAtEnd.current) log.current.scrollTop = log.current.scrollHeight;
  }, [all.length, all.at(-1)?.text, hasFailed, isWorking]);
  if (!isActive && !all.length) return null;

  const onScroll = ({ target }) => (isAtEnd.current = target.scrollHeight - target.scrollTop - target.clientHeight < 30);
  async function send(text) {
    isAtEnd.current = true;
    await post(`${path}/messages`, { text });
  }
  const hint = isActive && usage && !usage.model ? NO_MODEL : data && (all.length ? data.waiting : INVITATION);
  return html`<${Card} title="Chat" aside=${isActive && usage?.model && html`<span class="path">${usage.model}</span>`}>
    <div class="chat" role="log" ref=${log} onScroll=${onScroll}>
      ${all.map((message) => html`<${Bubble} message=${message} />`)}
      ${isWorking && html`<p class="bubble muted">Thinking…</p>`}
    </div>
    ${!data && html`<${Pending} error=${error} />`}
    ${isActive && hasFailed && html`<div class="buttons padded"><${Action} work=${() => post(`${path}/retry`)}>Retry<//></div>`}
    <${Failure} text=${data && !hasFailed && turn?.status === "failed" && `Its last turn failed: ${turn.error}`} />
    ${hint && html`<${Empty} text=${hint} />`}
    ${isActive && html`<${Compose} draft="chat:${agent.agent_id}" label="Message" button="Send"
      placeholder="Ask ${agent.name}…" send=${send} />`}
  <//>`;
}
