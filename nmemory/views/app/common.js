// What both views share. Stored text reaches the page only as text nodes, never as markup.

const main = document.querySelector("main");
const search = document.querySelector("#search");

/** Children that are strings become text. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function say(text) {
  document.querySelector("#status").textContent = text;
}

function counted(number, noun) {
  return `${Number(number).toLocaleString("en")} ${noun}${Number(number) === 1 ? "" : "s"}`;
}

/** The `name=value` pairs of a line, as an object. */
function counters(line) {
  return Object.fromEntries([...line.matchAll(/(\w+)=(\w+)/g)].map((found) => found.slice(1)));
}

function fold(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

/** A test of folded text: it holds every word typed. A whole id matches no longer id. */
function matcher() {
  const tests = fold(search.value).split(/\s+/).filter(Boolean).map((word) => {
    const id = /^(cap|out)-\d+$/.test(word) && new RegExp(`${word}(?!\\d)`);
    return (text) => (id ? id.test(text) : text.includes(word));
  });
  return (text) => tests.every((test) => test(text));
}

/** The MCP Apps host: JSON-RPC over postMessage with the parent window. */
class Host {
  #waiting = new Map();
  #lastId = 0;

  constructor(show) {
    this.show = show;
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.jsonrpc === "2.0") this.#receive(data);
    });
  }

  async connect() {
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

  call(name, args) {
    this.#request("tools/call", { name, arguments: args })
      .then((result) => this.#deliver(result))
      .catch((error) => say(error.message));
  }

  #receive({ id, method, params, result, error }) {
    if (method === undefined) {
      const waiting = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error) waiting?.reject(error);
      else waiting?.resolve(result);
    } else if (method === "ui/notifications/tool-result") {
      this.#deliver(params);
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

  #deliver({ structuredContent, content }) {
    const text = content?.[0]?.text;
    let reply;
    try {
      reply = structuredContent ?? JSON.parse(text);
    } catch {
      return say(text ?? "The host sent no result.");
    }
    if (reply.error) say(`${reply.error.message} ${reply.error.hint}`);
    else this.show(reply, this);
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

/** Shows the reply that the page holds, or else each one that the host sends. */
function start(show) {
  const reply = JSON.parse(document.querySelector("#reply").textContent);
  if (reply) return show(reply);
  document.body.classList.add("hosted");
  say("Waiting for the result…");
  new Host(show).connect().catch((error) => say(error.message));
}
