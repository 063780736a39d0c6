// Searches a run's pages of answers and sources. It reads those very pages, so there is no index
// that could still hold what they no longer do.
(() => {
  const STEP = 50;
  const [form, found, listed] = ["search", "found", "listed"].map((id) => document.getElementById(id));
  const [status, results] = [form.querySelector("[role=status]"), found.querySelector("div")];
  const names = ["all", "sources"].flatMap((list) =>
    Array.from({ length: Number(form.dataset[list]) }, (_, at) => `${form.dataset.stem}-${list}-${at + 1}.html`),
  );
  /** Case and accents make no difference. */
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const cardsIn = (page) =>
    [...page.querySelectorAll("#listed article")].map((card) => ({
      text: fold([...card.querySelectorAll(".text, bdi[dir], code")].map((part) => part.textContent).join("\n")),
      html: card.outerHTML,
    }));
  const read = new Map();
  let latest = 0;

  /** The cards of one page, or `null` if it cannot be read. */
  async function cardsOf(name) {
    if (location.pathname.endsWith(name)) return cardsIn(document);
    if (!read.has(name) && location.protocol !== "file:") {
      const reply = await fetch(name).catch(() => null);
      const text = reply?.ok && (await reply.text().catch(() => null));
      const cards = text ? cardsIn(new DOMParser().parseFromString(text, "text/html")) : [];
      if (cards.length) read.set(name, cards);
    }
    return read.get(name) ?? null;
  }

  function show(cards) {
    const holder = document.createElement("template");
    holder.innerHTML = cards.slice(0, STEP).map((card) => card.html).join("");
    for (const card of holder.content.children) card.removeAttribute("id");
    results.append(holder.content);
    if (cards.length <= STEP) return;
    const more = results.appendChild(document.createElement("button"));
    more.textContent = `Show more (${cards.length - STEP} left)`;
    more.addEventListener("click", () => {
      const last = more.previousElementSibling;
      more.remove();
      show(cards.slice(STEP));
      last.nextElementSibling.tabIndex = -1;
      last.nextElementSibling.focus();
    });
  }

  async function search() {
    const own = ++latest;
    const words = fold(form.elements.words.value).split(/\s+/).filter(Boolean);
    const pages = [];
    for (let at = 0; words.length && at < names.length; at += 6) {
      status.textContent = `Searching page ${at + 1} of ${names.length}…`;
      pages.push(...(await Promise.all(names.slice(at, at + 6).map(cardsOf))));
      if (own !== latest) return;
    }
    const cards = pages.flatMap((page) => page ?? []).filter((card) => words.every((word) => card.text.includes(word)));
    const unread = pages.filter((page) => !page).length;
    const gap = unread ? ` ${unread} of ${names.length} pages could not be searched from here. The spreadsheet has every answer.` : "";
    results.replaceChildren();
    show(cards);
    [found.hidden, listed.hidden] = [!words.length, words.length > 0];
    status.textContent = words.length ? `${cards.length} found.${gap}` : "";
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  form.addEventListener("input", () => form.elements.words.value || search());
  // A link to a card on this very page must find it on show.
  found.addEventListener("click", (event) => {
    if (!event.target.closest(".permalink a")) return;
    form.reset();
    search();
  });
  form.hidden = false;
})();
