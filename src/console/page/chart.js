// A small chart of how fast a counter has risen lately.

import { h, setText } from "./dom.js";
import { roughly } from "./format.js";

const SPAN_MS = 120_000;
/** Across a longer silence the rate is not known, so the line breaks. */
const LONGEST_STEP_MS = 5000;
const HEIGHT = 100;

/** @param {string} tag @param {Record<string, string>} attributes */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * The least of 1, 2 or 5 times a power of ten that is enough.
 * @param {number} peak
 */
function scaleFor(peak) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, peak)));
  return power * ([1, 2, 5].find((step) => step * power >= peak) ?? 10);
}

export class RateChart {
  /** @type {{from: number, to: number, rate: number}[]} */
  #steps = [];
  /** @type {{time: number, total: bigint} | undefined} */
  #last;
  #now = h("strong", {}, "–");
  #top = h("span", { class: "scale" });
  #area = svg("path", { class: "area" });
  #line = svg("path", { class: "line" });
  #plot = svg("svg", {
    viewBox: `0 0 ${SPAN_MS} ${HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
  });

  /** @param {string} title @param {string} about */
  constructor(title, about) {
    const grid = [0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${SPAN_MS}`).join("");
    this.#plot.append(svg("path", { class: "grid", d: grid }), this.#area, this.#line);
    this.element = h(
      "section",
      { class: "card chart", "aria-label": title },
      h("div", { class: "heading" }, h("h2", {}, title), h("span", { class: "muted" }, about)),
      h("p", {}, this.#now, " a second"),
      this.#top,
      this.#plot,
      h("div", { class: "scale" }, h("span", {}, "2 minutes ago"), h("span", {}, "now")),
    );
  }

  /** @param {number} time In ms. @param {bigint} total It falls when the server restarts. */
  add(time, total) {
    const last = this.#last;
    this.#last = { time, total };
    this.#steps = this.#steps.filter(({ from, to }) => from >= time - SPAN_MS && to < time);
    if (last && last.time < time && time - last.time <= LONGEST_STEP_MS && last.total <= total) {
      const rate = (Number(total - last.total) * 1000) / (time - last.time);
      this.#steps.push({ from: last.time, to: time, rate });
    }
    this.#draw(time);
  }

  /** @param {number} now */
  #draw(now) {
    const peak = Math.max(0, ...this.#steps.map(({ rate }) => rate));
    const scale = scaleFor(peak);
    let [line, area] = ["", ""];
    for (const [index, { from, to, rate }] of this.#steps.entries()) {
      const [left, right] = [from, to].map((time) => time - now + SPAN_MS);
      const y = HEIGHT * (1 - rate / scale);
      if (this.#steps[index - 1]?.to !== from) {
        line += `M${left} ${y}`;
        area += `M${left} ${HEIGHT}V${y}`;
      }
      line += `L${right} ${y}`;
      area += `L${right} ${y}${this.#steps[index + 1]?.from === to ? "" : `V${HEIGHT}`}`;
    }
    this.#line.setAttribute("d", line);
    this.#area.setAttribute("d", area);
    this.#plot.ariaLabel = `At most ${roughly(peak)} a second in the last two minutes`;
    const newest = this.#steps.at(-1);
    setText(this.#now, newest?.to === now ? roughly(newest.rate) : "–");
    setText(this.#top, roughly(scale));
  }
}
