// Searches the manual's sections as one types. Their text is loaded when it is first needed.
"use strict";
const MOST_RESULTS = 30;
const box = document.getElementById("search");
const results = document.getElementById("results");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A section must have every word or, as of a pasted error with its file names, three in a row.
// Its heading counts most, and then the words in their order. Troubleshooting is first for an error.
function score(section, words) {
  const [, page, heading, text] = section.map((part) => part.toLowerCase());
  const triples = words.slice(2).map((_, i) => words.slice(i, i + 3).join(" "));
  const runs = triples.filter((triple) => text.includes(triple)).length;
  if (!runs && !words.every((word) => `${page} ${heading} ${text}`.includes(word))) return 0;
  const phrase = words.join(" ");
  const inHeading = words.filter((word) => heading.includes(word)).length;
  const mentions = Math.min(text.split(phrase).length - 1, 4);
  const isAnswer = heading === phrase || (runs > 0 && page === "troubleshooting");
  return 1 + 2 * (runs + mentions) + 10 * (inHeading / words.length) + 10 * isAnswer;
}

function result([address, page, heading, text], words) {
  const places = [words.join(" "), ...words].map((word) => text.toLowerCase().indexOf(word));
  const place = places.find((each) => each >= 0) ?? 0;
  const start = place < 60 ? 0 : text.lastIndexOf(" ", place - 60) + 1;
  const title = page === heading ? page : `${page}: ${heading}`;
  const link = element("a", { href: address, onclick: () => setTimeout(clear) }, title);
  return element("p", {}, link, element("br"), text.slice(start, start + 180) + "…");
}

function search() {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  results.hidden = !words.length;
  if (results.hidden || !window.sections) return;
  const scored = window.sections.map((section) => [score(section, words), section]);
  const found = scored.filter(([points]) => points).sort(([a], [b]) => b - a);
  results.replaceChildren(
    element("h1", {}, `Sections found: ${found.length}`),
    ...found.slice(0, MOST_RESULTS).map(([, section]) => result(section, words)),
  );
  window.scrollTo(0, 0);
}

// A result on this very page can be scrolled to only once the page shows again.
function clear() {
  box.value = "";
  results.hidden = true;
  document.querySelector(":target")?.scrollIntoView();
}

const load = () => document.head.append(element("script", { src: "sections.js", onload: search }));
box.addEventListener("input", load, { once: true });
box.addEventListener("input", search);
const current = document.querySelector("nav [aria-current]");
if (current) box.parentElement.scrollTop = current.offsetTop - window.innerHeight / 2;
