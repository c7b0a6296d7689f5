// Where the reader has been. A place is what the page shows, such as { q: "port", project: "api" }.
// A spot is where they were in it: the note at the top, how many were shown from there, the focus.

function address(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
}

/** The browser's history, so that Back, a reload and a bookmark all work. */
class BrowserTrail {
  constructor(arrive, entryNow) {
    history.scrollRestoration = "manual";
    addEventListener("popstate", arrive);
    // A browser limits how often its history is written, and ignores a write as the page goes.
    // So the last moment before a reload is handed over in the tab's storage.
    try {
      const last = JSON.parse(sessionStorage.getItem(location.pathname));
      if (last && performance.getEntriesByType("navigation")[0]?.type === "reload") this.replace(last);
      addEventListener("pagehide", () => sessionStorage.setItem(location.pathname, JSON.stringify(entryNow())));
    } catch {
      // Where storage is switched off, the history alone serves.
    }
  }

  get current() {
    const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    return { depth: 0, ...history.state, place };
  }

  replace({ place, ...rest }) {
    history.replaceState(rest, "", address(place));
  }

  push({ place, ...rest }) {
    history.pushState(rest, "", address(place));
  }

  back() {
    history.back();
  }
}

/** In a frame, the browser's history is the host's, so the view keeps its own. */
class OwnTrail {
  #entries = [{ place: {}, depth: 0 }];

  constructor(arrive) {
    this.arrive = arrive;
  }

  get current() {
    return this.#entries.at(-1);
  }

  replace(entry) {
    this.#entries.splice(-1, 1, entry);
  }

  push(entry) {
    this.#entries.push(entry);
  }

  back() {
    this.#entries.pop();
    this.arrive();
  }
}

function scroller() {
  return document.body.classList.contains("hosted") ? main : document.scrollingElement;
}

/** The top is kept as a note and not in pixels, so it holds when a new export has more notes. */
function spotNow() {
  const cards = [...main.querySelectorAll(".note")];
  const edge = document.querySelector("#top").getBoundingClientRect().bottom;
  const top = scroller().scrollTop > 0 && cards.find((card) => card.getBoundingClientRect().bottom > edge);
  const focused = document.activeElement;
  return {
    below: cards.length - Math.max(0, cards.indexOf(top)),
    top: top ? [top.id, top.getBoundingClientRect().top] : null,
    focus: [focused.closest("[id]")?.id, focused.dataset.key],
  };
}

function scrollToSpot({ top } = {}) {
  const card = top && document.getElementById(top[0]);
  if (card) scroller().scrollTop += card.getBoundingClientRect().top - top[1];
  else scroller().scrollTop = 0;
}

/** Says whether what had the focus is still on the page. */
function focusOnSpot({ focus: [id, key] = [] } = {}) {
  const around = id && document.getElementById(id);
  const target = key ? [...around?.querySelectorAll("a") ?? []].find((link) => link.dataset.key === key) : around;
  target?.focus({ preventScroll: true });
  return Boolean(target);
}
