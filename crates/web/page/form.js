// Reads the form, and keeps its fields in step.

import { byId, part } from "./dom.js";

/** A slip in what the reader gave, which says nothing about the audit. */
export class BadInput extends Error {}

/** Of the fields in a group, only the last one used counts. */
const ALTERNATIVES = [
  ["pack", "url", "folder"],
  ["rerun-pack", "rerun-url"],
];
const ONE_KEY = /^[^\s+]+\+[0-9a-f]{8}\+[A-Za-z0-9+/]{44}$/;
const MAX_KEY_FILE = 64 * 1024;

const keyField = byId("key", HTMLTextAreaElement);
/** The key in the link that opened this page. */
let linkKey = "";
/** @type {(text: string) => string} */
const squeezed = (text) => text.replace(/\s/g, "");
/** @type {(id: string) => HTMLInputElement} */
export const field = (id) => byId(id, HTMLInputElement);
/** @type {(id: string) => File[]} */
const filesOf = (id) => [...(field(id).files ?? [])];

/** Whether the key is a link's, and the reader has neither replaced it nor said that they trust it. */
const isLinked = () => !part("linked").hidden && !field("remember").checked;

/** Fills the form from `#url=…&key=…`. Nothing is fetched until the reader asks. */
export function fillFromLink() {
  // A key has + in it, which is not a space here.
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const [url, key] = [given.get("url"), given.get("key")];
  if (url) field("url").value = url;
  // More than one key could hide below the edge of the box, and be trusted with the first.
  if (key && ONE_KEY.test(key)) {
    keyField.value = key;
    linkKey = squeezed(key);
    part("linked").hidden = false;
    field("remember").checked = false;
  }
}

/** @param {string} id The field that the reader has just changed. */
export function keepInStep(id) {
  const others = ALTERNATIVES.find((group) => group.includes(id))?.filter((other) => other !== id);
  for (const other of others ?? []) field(other).value = "";
  if (id === "key-file" || !squeezed(keyField.value).includes(linkKey)) part("linked").hidden = true;
}

/** Moves the text of a chosen key file into the key's field. */
export async function takeKeyFile() {
  const [file] = filesOf("key-file");
  if (!file) return;
  const bytes = new Uint8Array(await file.slice(0, MAX_KEY_FILE).arrayBuffer());
  // Windows PowerShell saves text as UTF-16.
  keyField.value = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes).trim();
  field("key-file").value = "";
}

export const hasEvidence = () => ALTERNATIVES[0].some((id) => field(id).value.trim());
export const hasAddress = () => ["url", "rerun-url"].some((id) => field(id).value.trim());

/** @type {(id: string) => Given[]} */
function addressIn(id) {
  const text = field(id).value.trim();
  if (!text) return [];
  const wrong = new BadInput(`${text} is not a web address such as https://example.org/audits`);
  const whole = text.includes("://") ? text : `https://${text}`;
  if (!URL.canParse(whole)) throw wrong;
  const url = new URL(whole);
  if (url.username || url.password) throw new BadInput("leave the name and password out of the address");
  // The origin goes into the worker's policy, where other characters have a meaning.
  if (!/^https?:\/\/[\w.-]+(:\d+)?$/.test(url.origin)) throw wrong;
  return [{ url: { origin: url.origin, path: url.pathname, query: url.search !== "" } }];
}

/** @type {(run: string | null) => { asked: Asked, files: File[] }} */
export function readForm(run) {
  /** @type {File[]} */
  const files = [];
  /** @type {(file: File) => Chosen} */
  const chosen = (file) => ({ name: file.name, id: files.push(file) - 1 });
  /** @type {(id: string) => Given[]} */
  const packs = (id) => filesOf(id).map((file) => ({ pack: chosen(file) }));

  const inFolder = filesOf("folder");
  const name = inFolder[0]?.webkitRelativePath.split("/")[0] ?? "";
  const paths = inFolder.map((file) => [file.webkitRelativePath.slice(name.length + 1), chosen(file).id]);
  const folder = inFolder.length ? [{ folder: { name, files: Object.fromEntries(paths) } }] : [];

  const asked = {
    sources: [...packs("pack"), ...folder, ...addressIn("url"), ...packs("rerun-pack"), ...addressIn("rerun-url")],
    private: packs("private"),
    reports: filesOf("report").map(chosen),
    statements: filesOf("statement").map(chosen),
    require_recheck: field("require-recheck").checked,
    run,
    keys: keyField.value,
    linked: isLinked(),
    renamed: field("renamed").checked,
  };
  if (!asked.sources.length) throw new BadInput("choose the audit’s pack, or give its web address");
  return { asked, files };
}
