// The MCP Apps host: JSON-RPC over postMessage with the parent window.

// How long the host may be silent before the view says so. An answer that comes later still counts.
const PATIENCE_MS = 10_000;
const SILENT = "The host has not answered.";

class Host {
  /** The arguments of the call whose result is shown. */
  input = {};
  callsTools = false;
  #waiting = new Map();
  #lastId = 0;
  #resultIsLate;

  /** From now on, gives `show` each result's reply, and the data for the view that came with it. */
  async connect(show) {
    this.show = show;
    document.body.classList.add("hosted");
    say("Waiting for the result…");
    this.#resultIsLate = setTimeout(() => complain(new Error(SILENT), () => show({})), PATIENCE_MS);
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.jsonrpc === "2.0") this.#receive(data).catch(complain);
    });
    const { hostContext, hostCapabilities } = await this.#request("ui/initialize", {
      appInfo: { name: "nmemory", version: document.documentElement.dataset.version },
      appCapabilities: {},
      protocolVersion: "2026-01-26",
    });
    this.callsTools = Boolean(hostCapabilities?.serverTools);
    this.#adopt(hostContext);
    this.#send({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(() => {
      const height = Math.ceil(document.body.getBoundingClientRect().height);
      this.#send({ method: "ui/notifications/size-changed", params: { height } });
    }).observe(document.body);
  }

  /** Calls a tool, and gives `whenLate` an error if the answer is long in coming. */
  async call(name, args, whenLate) {
    if (!this.callsTools) throw new Error("This host lets no view call a tool.");
    const timer = setTimeout(() => whenLate(new Error(SILENT)), PATIENCE_MS);
    try {
      return replyIn(await this.#request("tools/call", { name, arguments: args }));
    } finally {
      clearTimeout(timer);
    }
  }

  async #receive({ id, method, params, result, error }) {
    if (method === undefined) {
      const waiting = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error) waiting?.reject(error);
      else waiting?.resolve(result);
    } else if (method === "ui/notifications/tool-input") {
      this.input = params.arguments ?? {};
    } else if (method === "ui/notifications/tool-result") {
      clearTimeout(this.#resultIsLate);
      await this.show(replyIn(params), params._meta?.["nmemory/view"]);
    } else if (method === "ui/notifications/tool-cancelled") {
      clearTimeout(this.#resultIsLate);
      say("The call was cancelled.");
    } else if (method === "ui/notifications/host-context-changed") {
      this.#adopt(params);
    } else if (method === "ping" || method === "ui/resource-teardown") {
      this.#send({ id, result: {} });
    } else if (id !== undefined) {
      this.#send({ id, error: { code: -32601, message: "Method not found" } });
    }
  }

  #adopt(context) {
    if (context?.theme) document.documentElement.style.colorScheme = context.theme;
  }

  #request(method, params) {
    return new Promise((resolve, reject) => {
      this.#waiting.set(++this.#lastId, { resolve, reject });
      this.#send({ id: this.#lastId, method, params });
    });
  }

  #send(message) {
    parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }
}

function replyIn({ structuredContent, content }) {
  const text = content?.[0]?.text;
  let reply;
  try {
    reply = structuredContent ?? JSON.parse(text);
  } catch {
    throw new Error(text ?? "The host sent no result.");
  }
  if (reply.error) throw new Error(`${reply.error.message} ${reply.error.hint}`);
  return reply;
}

/** Shows an error, and a button for `retry` if the host lets the view ask again. */
function complain(error, retry) {
  say(error.message);
  const onclick = () => {
    say("Asking again…");
    retry().catch(complain);
  };
  if (retry && host.callsTools) statusLine.append(" ", element("button", { onclick }, "Try again"));
}

const host = new Host();
