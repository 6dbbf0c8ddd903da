// The event stream, and data that follows it. To such data an event only says "ask again", so a missed one does no harm.
import { get } from "./api.js";
import { append, resume, skip } from "./log.js";
import { store } from "./store.js";
import { useLayoutEffect, useState } from "./ui.js";

const GATHER_MS = 60;
const RETRY_MS = 1000;
const REST_MS = 200;
// The daemon's heartbeat comes every two seconds. A suspended daemon keeps its connections open, and sends nothing.
const SILENCE_MS = 7000;

/** "connecting", "live", "offline" or "signed-out". */
export const connection = store("connecting");

const revision = store(0);
export const refresh = () => revision.set(revision.get() + 1);

let hangUp = () => {};

export async function connect() {
  hangUp();
  // A browser allows six connections to a host, so six tabs left streaming would hang the seventh.
  if (document.hidden) {
    if (connection.get() === "live") connection.set("connecting");
    return;
  }
  const call = new AbortController();
  let stream, retry, gathering, silence;
  let gathered = [];
  hangUp = () => {
    call.abort();
    stream?.close();
    for (const timer of [retry, gathering, silence]) clearTimeout(timer);
  };
  const lost = (error) => {
    if (call.signal.aborted) return;
    hangUp();
    connection.set(error?.status === 401 ? "signed-out" : "offline");
    retry = setTimeout(connect, RETRY_MS);
  };
  const heard = () => {
    clearTimeout(silence);
    silence = setTimeout(lost, SILENCE_MS);
  };
  const publish = () => {
    clearTimeout(gathering);
    if (gathered.length) append(gathered);
    gathered = [];
    gathering = undefined;
    refresh();
  };
  heard();
  const since = await resume(call.signal).catch(lost);
  if (call.signal.aborted) return;
  stream = new EventSource(`/api/events/stream?hints=1&heartbeat=1&since=${since}`);
  stream.onerror = lost;
  stream.onopen = () => {
    connection.set("live");
    refresh();
  };
  stream.onmessage = ({ data }) => {
    gathered.push({ ...JSON.parse(data), arrived: performance.now() });
    gathering ??= setTimeout(publish, GATHER_MS);
  };
  stream.addEventListener("changed", refresh);
  stream.addEventListener("gap", ({ data }) => {
    publish();
    skip(JSON.parse(data));
  });
  for (const type of ["open", "message", "changed", "alive"]) stream.addEventListener(type, heard);
}

document.addEventListener("visibilitychange", connect);

/** `{data, error}` for a path, fetched again after each change: one request at a time, and less often if it is slow. */
export function useLive(path, load = get) {
  const [state, setState] = useState({});
  useLayoutEffect(() => {
    if (!path) return;
    let isBusy, isBehind, isOver;
    async function update() {
      isBehind = true;
      if (isBusy) return;
      isBusy = true;
      while (isBehind && !isOver) {
        isBehind = false;
        const started = performance.now();
        const result = await load(path).then(
          (data) => ({ data, error: null }),
          (error) => ({ error }),
        );
        if (!isOver) setState((old) => ({ ...old, ...result }));
        // While the daemon rebuilds its registry the stream stays open, so no reconnection would ask again.
        isBehind ||= result.error?.status === 503;
        const rest = result.error ? RETRY_MS : Math.max(REST_MS, performance.now() - started);
        await new Promise((done) => setTimeout(done, rest));
      }
      isBusy = false;
    }
    update();
    const stop = revision.listen(update);
    return () => {
      isOver = true;
      stop();
    };
  }, [path]);
  return state;
}
