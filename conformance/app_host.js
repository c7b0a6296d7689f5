// A host for one MCP App, on the official bridge. browser.py bundles it, and may supply `callTool`.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.host = async (html, theme, args, result) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts";
  frame.style = "display: block; width: 100%; border: 0";
  document.body.style.margin = 0;
  const about = { name: "test", version: "1" };
  const offers = window.callTool ? { serverTools: {} } : {};
  window.bridge = new AppBridge(null, about, offers, { hostContext: { theme } });
  bridge.oncalltool = (call) => callTool(call.name, call.arguments);
  bridge.onsizechange = ({ height }) => (frame.height = height);
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  await initialized;
  await bridge.sendToolInput({ arguments: args });
  if (result) await bridge.sendToolResult(result);
};
