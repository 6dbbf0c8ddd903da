// Requests to the daemon. The cookie that `remora open` set signs them.
const PAGE = 1000;

/** Fails with the daemon's own sentence, and with `status` if it answered at all. */
export async function request(method, path, body, signal) {
  const sent = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api${path}`, { method, signal, ...sent }).catch(() => {
    throw new Error("The daemon does not answer. Start it with `remora serve`.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const answer = await response.json().catch(() => null);
  const message = answer?.error?.message ?? `The daemon answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** @type {(path: string, signal?: AbortSignal) => Promise<any>} */
export const get = (path, signal) => request("GET", path, undefined, signal);
export const post = (path, body = {}) => request("POST", path, body);

/** The items on all pages of a list. */
export async function getAll(path) {
  const items = [];
  for (let offset = 0; offset !== null; ) {
    const page = await get(`${path}${path.includes("?") ? "&" : "?"}limit=${PAGE}&offset=${offset}`);
    items.push(...page.items);
    offset = page.next_offset;
  }
  return items;
}

export const fileAgentsPath = (path) => `/agents?status=active&path=${encodeURIComponent(path)}`;
