// The MCP Apps host: JSON-RPC over postMessage with the parent window.

class Host {
  /** The arguments of the call whose result is shown. */
  input = {};
  callsTools = false;
  #waiting = new Map();
  #lastId = 0;

  /** From now on, gives `show` each result's reply, and the data for the view that came with it. */
  async connect(show) {
    this.show = show;
    document.body.classList.add("hosted");
    say("Waiting for the result…");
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

  async call(name, args) {
    if (!this.callsTools) throw new Error("This host lets no view call a tool.");
    return replyIn(await this.#request("tools/call", { name, arguments: args }));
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
      await this.show(replyIn(params), params._meta?.["nmemory/view"]);
    } else if (method === "ui/notifications/tool-cancelled") {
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

function complain(error) {
  say(error.message);
}

const host = new Host();
