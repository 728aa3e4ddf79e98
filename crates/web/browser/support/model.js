// A chat-completions server that answers from a script.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A reply that calls a tool. */
export class ToolCall {
  constructor(name, args) {
    this.function = { name, arguments: JSON.stringify(args) };
  }
}

/** A promise that a test settles when it is ready for the model to go on. */
export function hold() {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  return Object.assign(released, { release });
}

export class ScriptedModel {
  /** The whole text of each request, in order. */
  asked = [];
  #rules = [];
  #server = createServer((request, response) => this.#answer(request, response));

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}/v1`;
    return this;
  }

  stop() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  /**
   * Answers requests whose last message from the user holds `marker`. The latest rule wins. A reply is text, an object
   * to send as JSON, a `ToolCall`, a list of pieces of text and promises to wait for, or a function that gives one.
   */
  on(marker, reply) {
    this.#rules.unshift({ marker, reply });
  }

  async #answer(request, response) {
    const { messages } = await json(request);
    const textOf = ({ content }) => (Array.isArray(content) ? content.map((part) => part.text).join("") : (content ?? ""));
    const whole = messages.map(textOf).join("\n");
    const last = textOf(messages.findLast(({ role }) => role === "user"));
    this.asked.push(whole);
    const rule = this.#rules.find(({ marker }) => last.includes(marker)) ?? this.#rules.find(({ marker }) => whole.includes(marker));
    if (!rule) return response.writeHead(400).end(JSON.stringify({ error: { message: `no reply is scripted for: ${last}` } }));
    const reply = typeof rule.reply === "function" ? await rule.reply(whole, messages) : rule.reply;
    const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    for (const piece of [reply].flat()) {
      if (piece instanceof Promise) await piece;
      else send({ choices: [{ index: 0, delta: deltaOf(piece) }] });
    }
    const choices = [{ index: 0, delta: {}, finish_reason: reply instanceof ToolCall ? "tool_calls" : "stop" }];
    send({ choices, usage: { prompt_tokens: Math.ceil(whole.length / 4), completion_tokens: 24 } });
    response.end("data: [DONE]\n\n");
  }
}

function deltaOf(piece) {
  if (piece instanceof ToolCall) return { tool_calls: [{ index: 0, id: "call-1", type: "function", ...piece }] };
  return { content: typeof piece === "string" ? piece : JSON.stringify(piece) };
}
