// Photographs every screen, wide and narrow, light and dark, into the folder named as the argument.

import { mkdirSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { launch, writer } from "./support/browser.js";
import { ToolCall, hold } from "./support/model.js";
import { Server } from "./support/server.js";

const LOOKS = {
  "wide-light": { viewport: { width: 1200, height: 760 }, colorScheme: "light" },
  "wide-dark": { viewport: { width: 1200, height: 760 }, colorScheme: "dark", locale: "zh-TW" },
  "narrow-light": { viewport: { width: 390, height: 760 }, colorScheme: "light", locale: "zh-TW" },
  "narrow-dark": { viewport: { width: 390, height: 760 }, colorScheme: "dark" },
};

const CLASSES = {
  "confidentiality-agreement": ["legal", "A mutual confidentiality agreement with a supplier."],
  "invoice-1187": ["finance", "An invoice for pump seals, due in thirty days."],
  "new-employees": ["people", "What new employees do in their first week."],
  "pump-failure": ["engineering", "Why a cooling pump failed, and how to prevent it."],
  "travel-budget": ["finance", "Next year's travel budget, by department."],
};

function samples(example) {
  const folder = new URL(`../../../examples/${example}/uploads/`, import.meta.url);
  return Object.fromEntries(readdirSync(folder).map((name) => [`uploads/${name}`, readFileSync(new URL(name, folder))]));
}

async function rested(item) {
  const address = await item.start();
  await item.rest();
  return address;
}

/** Fills a server with items in every state, and gives the address of each screen by name. */
async function stage(server) {
  const { model, origin } = server;
  const api = (address, app) => new URL(address).pathname.replace("/ui", `/a/${app}`);
  model.on("Classify", (asked) => {
    const [collection, digest] = Object.entries(CLASSES).find(([name]) => asked.includes(name))?.[1] ?? [];
    return collection ? { collection, digest } : "I cannot read this.";
  });
  model.on("Summarise this note", { summary: "Output rose by 4%. One pump was replaced." });
  model.on("Write a short weekly", "# Weekly report\n\n- **Production** rose by 4%.\n- One pump was replaced.\n\n| Line | Units |\n|---|---|\n| A | 1,200 |");
  model.on("Which invoice", (_, messages) => (messages.at(-1).role === "tool" ? "Invoice **1187** is due first." : new ToolCall("list_files", {})));
  model.on("WRITE", "Some text.");
  model.on("Be casual", { rationale: "The tone comes from the input file.", input_edits: [{ path: "uploads/input.json", content: '{\n  "tone": "casual"\n}' }], invalidate: [] });
  model.on("SORT", (asked) => (/SORT [23]\d/.test(asked) ? [hold()] : { kind: asked.includes("7") ? "bug" : "idea" }));

  const filed = await server.item("intake", { ...samples("intake"), "uploads/scan.txt": "?" }, "February post");
  const done = await rested(filed);
  await server.call("POST", `${api(done, "intake")}/decisions`, { choice: "approve" });
  await filed.rest();
  await filed.write("totals.csv", "Supplier,Amount,Due\nSeals Ltd,1200,2027-02-01\n大同機械,860,2027-02-09\n");
  await (await server.call("POST", `${api(filed.page, "intake")}/messages`, { content: "Which invoice is due first?" })).text();
  const report = await rested(await server.item("weekly-report", samples("weekly-report"), "Plant report"));
  const steps = [writer("research", "WRITE notes"), writer("letter", "WRITE in a {inputs.tone} tone")];
  const steered = await rested(await server.item("plain", { ".workflows/letter.json": { steps }, "uploads/input.json": { tone: "formal" } }, "Customer letter"));
  await server.call("POST", `${api(steered, "plain")}/steer`, { instruction: "Be casual" });
  const review = await rested(await server.item("intake", samples("intake"), "March post"));
  const sort = { type: "agent", name: "sort", prompt: "SORT {item}", tools: [], outputs: { kind: { type: "str", enum: ["bug", "idea"] } } };
  const cases = { bug: [writer("fix", "WRITE", { out: "fix-{item}.md" })], idea: [writer("plan", "WRITE", { out: "plan-{item}.md" })] };
  const tickets = { type: "map", name: "tickets", over: { range: 24 }, concurrency: 4, do: [sort, { type: "switch", name: "route", on: "{steps.sort.kind}", cases }] };
  const running = await (await server.item("plain", { ".workflows/triage.json": { steps: [tickets, writer("digest", "WRITE")] } }, "Tickets")).start();
  const triggers = { schedule: { cron: "0 8 * * MON", timezone: "Europe/Paris" }, files: { glob: "uploads/**/*.md", settle: "1s" }, entity: { type_name: "issue" } };
  const watchful = (title) => ({ title, triggers, steps: [writer("note", "WRITE")] });
  const watched = await server.item("plain", { ".workflows/inbox.json": watchful("Answer the inbox"), ".workflows/digest.json": watchful("Monday digest") }, "Inbox");
  await server.call("POST", `${api(watched.page, "plain")}/triggers/inbox/arm`);
  for (const [number, title] of ["Pump leaks", "Fan is loud"].entries()) {
    await server.call("POST", `${api(watched.page, "plain")}/capabilities/create_entity`, { type_name: "issue", args: { title } });
    const runs = async () => (await (await server.call("GET", `${api(watched.page, "plain")}/runs`)).json()).runs;
    while ((await runs()).filter((run) => run.ended).length <= number) await setTimeout(50);
  }
  const { documents } = await (await server.call("GET", "/kb/collections/finance/documents")).json();
  const collection = `${origin}/ui/knowledge/finance`;
  return {
    home: `${origin}/ui/`,
    item: filed.page,
    markdown: `${filed.page}?path=uploads/invoice-1187.md`,
    csv: `${filed.page}?path=totals.csv`,
    editor: `${filed.page}/edit?path=uploads/invoice-1187.md`,
    preview: `${filed.page}/preview?workflow=intake`,
    review,
    report,
    steer: steered,
    running: `${running}?step=tickets`,
    element: `${done}?step=plans&key=uploads/invoice-1187.md`,
    history: `${filed.page}/runs`,
    workflows: `${filed.page}/workflows`,
    triggers: `${watched.page}/workflows`,
    definition: `${filed.page}/workflows/edit?workflow=intake`,
    sharing: `${filed.page}/settings`,
    knowledge: `${origin}/ui/knowledge?q=invoice`,
    collection,
    document: `${collection}/documents/${documents[0].id}`,
    cards: `${collection}/cards`,
    members: `${collection}/members`,
    settings: `${origin}/ui/settings`,
    "sign-in": `${origin}/ui/sign-in`,
  };
}

const [folder = "screenshots", ...wanted] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });
const [server, browser] = await Promise.all([new Server().start(), launch()]);
try {
  const screens = Object.entries(await stage(server)).filter(([name]) => wanted.length === 0 || wanted.includes(name));
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await browser.newPage(options);
    await page.goto(server.link);
    for (const [name, address] of screens) {
      await page.goto(address);
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) console.error(`${name} is wider than ${look}`);
      await page.screenshot({ path: join(folder, `${look}-${name}.png`), fullPage: true, caret: "initial" });
    }
    await page.close();
  }
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
