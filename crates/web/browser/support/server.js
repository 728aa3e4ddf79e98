// A real `cairn serve` on loopback, with a data folder and a model of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

import { ScriptedModel } from "./model.js";

const BINARY = process.env.CAIRN_TEST_BINARY ?? fileURLToPath(new URL("../../../../target/debug/cairn", import.meta.url));

export class Server {
  #folder = mkdtempSync(join(tmpdir(), "cairn-browser-"));
  #process;

  /** `apps` holds the files of the apps folder, as objects by path. */
  async start(apps = {}) {
    for (const [path, content] of Object.entries({ "plain/app.json": { title: "Plain" }, "plain/profiles/default/_profile.json": {}, ...apps })) {
      mkdirSync(dirname(join(this.#folder, "apps", path)), { recursive: true });
      writeFileSync(join(this.#folder, "apps", path), JSON.stringify(content));
    }
    this.model = await new ScriptedModel().start();
    this.link = await this.launch(/http:\S+token=\S+/);
    this.origin = new URL(this.link).origin;
    this.token = new URL(this.link).searchParams.get("token");
    return this;
  }

  /** Starts the process, on the port that it had before if any, and gives the first match of `ready` in its output. */
  launch(ready = /http:\S+/) {
    const env = {
      PATH: process.env.PATH,
      HOME: join(this.#folder, "home"),
      CAIRN_DATA: join(this.#folder, "data"),
      CAIRN_APPS: join(this.#folder, "apps"),
      CAIRN_LISTEN: this.origin ? new URL(this.origin).host : "127.0.0.1:0",
      CAIRN_MODEL: "openai:scripted",
      CAIRN_MODEL_URL: this.model.url,
      CAIRN_EMBEDDER: "none",
    };
    this.#process = spawn(BINARY, ["serve"], { env, cwd: this.#folder });
    let printed = "";
    return new Promise((resolve, reject) => {
      const read = (bytes) => {
        printed = (printed + bytes).slice(-10_000);
        const found = printed.slice(0, printed.lastIndexOf("\n") + 1).match(ready);
        if (found) resolve(found[0]);
      };
      this.#process.stdout.on("data", read);
      this.#process.stderr.on("data", read);
      this.#process.on("error", reject).on("exit", () => reject(new Error(`cairn serve ended:\n${printed}`)));
    });
  }

  async kill() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  async stop() {
    await this.kill();
    this.model.stop();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** Calls the API. A body that is not text, bytes or a form is sent as JSON. */
  async call(method, path, content) {
    const isJson = content?.constructor === Object;
    const headers = { Authorization: `Bearer ${this.token}`, ...(isJson && { "Content-Type": "application/json" }) };
    const response = await fetch(this.origin + path, { method, headers, body: isJson ? JSON.stringify(content) : content });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response;
  }

  /** Makes an item with these files, by path. */
  async item(app, files = {}, title = "Test item") {
    const { id } = await (await this.call("POST", `/a/${app}/items`, { title })).json();
    const item = new Item(this, app, id);
    for (const [path, content] of Object.entries(files)) await item.write(path, content);
    return item;
  }
}

class Item {
  #server;
  #api;

  constructor(server, app, id) {
    this.#server = server;
    this.#api = `/a/${app}/items/${id}`;
    this.page = `${server.origin}/ui/items/${id}`;
  }

  #file(path) {
    return `${this.#api}/files/${path.split("/").map(encodeURIComponent).join("/")}`;
  }

  write(path, content) {
    return this.#server.call("PUT", this.#file(path), content.constructor === Object ? JSON.stringify(content, null, 2) : content);
  }

  async read(path) {
    return Buffer.from(await (await this.#server.call("GET", this.#file(path))).arrayBuffer()).toString();
  }

  /** Starts its one workflow, with a form of files to upload if any, and gives the run's page. */
  async start(files) {
    this.run = (await (await this.#server.call("POST", `${this.#api}/run`, files)).json()).id;
    return `${this.page}/runs/${this.run}`;
  }

  /** The run that was started last, once it has ended or paused. */
  async rest() {
    for (;;) {
      const run = await (await this.#server.call("GET", `${this.#api}/runs/${this.run}?wait=30s`)).json();
      if (!["pending", "running"].includes(run.status)) return run;
    }
  }
}
