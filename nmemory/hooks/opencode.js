// nMEMORY's plugin for OpenCode: it hands events to `nmemory hook`, and the answers to the model.
// `nmemory init` writes this file. It keeps your changes to SETTINGS, and no others.
import { exec } from "node:child_process";

const SETTINGS = {};

export const NMemory = async ({ directory }) => {
  // What the hook says to an event. It is empty if anything goes wrong.
  const ask = (name, session, fields = {}) =>
    new Promise((resolve) => {
      const hook = SETTINGS.hooks?.[name]?.[0];
      if (!hook || (hook.matcher && !hook.matcher.split("|").includes(fields.tool_name))) {
        return resolve("");
      }
      const child = exec(hook.command, { timeout: 10000 }, (error, text) =>
        resolve(error ? "" : text),
      );
      child.stdin.on("error", () => {});
      const event = { hook_event_name: name, session_id: session, cwd: directory, ...fields };
      child.stdin.end(JSON.stringify(event));
    });

  // OpenCode makes the system text anew for each request, so each session's part is kept here.
  const briefings = new Map();
  const subagents = new Set();
  const briefing = (session) => {
    if (!briefings.has(session)) {
      briefings.set(session, ask(subagents.has(session) ? "subagent" : "start", session));
    }
    return briefings.get(session);
  };

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      if (type === "session.compacted") briefings.delete(properties.sessionID);
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessionID && (await briefing(sessionID));
      if (text) system.push(text);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      // First, so that the answer to the prompt does not repeat it.
      await briefing(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!typed.length || subagents.has(sessionID)) return;
      const prompt = typed.map((part) => part.text).join("\n");
      const text = await ask("prompt", sessionID, { prompt });
      // A synthetic part goes to the model, and is not shown as the user's words.
      if (text) parts.push({ ...typed[0], id: `${typed[0].id}m`, text, synthetic: true });
    },
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      const error = result.metadata?.exit ? result.output : "";
      const text = await ask("tool", sessionID, { tool_name: tool, tool_input: args, error });
      if (text) result.output += `\n\n${text}`;
    },
  };
};
