// Chromium, signed in to a server.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";

import { chromium } from "playwright-core";

import { Server } from "./server.js";

export function launch() {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)));
  const executablePath = process.env.CAIRN_TEST_CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "Chromium is not on PATH; install it, or name it in CAIRN_TEST_CHROMIUM");
  const chromiumSandbox = process.getuid?.() !== 0;
  return chromium.launch({ executablePath, chromiumSandbox, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * A test with a server and a signed-in page of its own. It also fails if a script throws, if the content security
 * policy had to refuse something, or if the page asks any other origin for anything.
 */
export function scenario(name, body, { apps, ...options } = {}) {
  test(name, { timeout: 120_000 }, async (context) => {
    const server = new Server();
    context.after(() => server.stop());
    await server.start(apps);
    const browser = await launch();
    context.after(() => browser.close());
    const page = await (await browser.newContext(options)).newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(server.origin) || faults.push(`asked for ${request.url()}`));
    await page.goto(server.link);
    await body({ page, server, model: server.model });
    assert.deepEqual(faults, []);
  });
}

export function press(scope, name) {
  return scope.getByRole("button", { name, exact: true }).click();
}

export function follow(scope, name) {
  return scope.getByRole("link", { name, exact: true }).first().click();
}

/** Waits until an element holds some text. */
export function shows(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().waitFor();
}

/** Waits until the run on the page has exactly this status. */
export function reaches(page, status) {
  return page.locator("#status").getByText(status, { exact: true }).waitFor();
}

/** An agent step that writes its reply to `NAME.md`. */
export function writer(name, prompt, more = {}) {
  return { type: "agent", name, prompt, tools: [], out: `${name}.md`, ...more };
}
