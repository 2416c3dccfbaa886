// Finding themes by their names and their words. A word of the query matches the start of one of those.

const WEAKEST = 0.1; // of a word's best match, below which a theme does not count as having it
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;
const wordsOf = (text) => text.normalize().toLowerCase().match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];

// A theme lists one form of each word, so common endings are optional.
const stemOf = (word) => word.replace(/(?<=.{3})(?:ies|es|s|ing|ed|e|y)$/, "").replace(/(?<=..)([gmnprt])\1$/, "$1");

// Return the themes of each word, with the weight that it has in each.
function wordIndex({ outline, words }) {
  const index = new Map();
  const add = (text, id, weight) => new Set(wordsOf(text)).forEach((word) => {
    if (!index.has(word)) index.set(word, { stem: stemOf(word), themes: new Map() });
    const { themes } = index.get(word);
    themes.set(id, (themes.get(id) ?? 0) + weight);
  });
  for (const [word, themes] of Object.entries(words)) for (const [id, weight] of themes) add(word, id, weight);
  for (const { id, name, description, terms, typical } of Object.values(outline.items)) {
    add(name, id, 0.5);
    add(description, id, 0.2);
    terms.forEach((term, rank) => add(term, id, 0.3 / (1 + rank / 5)));
    add(typical.flatMap((row) => report.samples[row]?.slice(0, 3) ?? []).join(" "), id, 0.01);
  }
  return index;
}

function themesOfWord(index, wanted) {
  const stem = stemOf(wanted);
  const isUnspaced = UNSPACED.test(wanted);
  const weights = new Map();
  for (const [word, known] of index) {
    const isPart = isUnspaced ? word.includes(wanted) || wanted.includes(word) : word.startsWith(wanted);
    const ofForm = word === wanted || !index.has(wanted) ? 1 : 0.4;
    const closeness = known.stem === stem ? ofForm : isPart * 0.3;
    for (const [id, weight] of closeness ? known.themes : []) weights.set(id, Math.max(weights.get(id) ?? 0, closeness * weight));
  }
  const best = Math.max(0, ...weights.values());
  return [...weights].filter(([, weight]) => weight >= WEAKEST * best);
}

// The function that this returns ranks the themes which have the most words of a query.
// `missing` counts the words that those lack.
function themeFinder(method) {
  const { items, children } = method.outline;
  const inTree = new Set(Object.values(children).flat());
  const index = wordIndex(method);
  return (query) => {
    const byWord = [...new Set(wordsOf(query))].map((word) => themesOfWord(index, word));
    const hits = new Map();
    for (const [id, weight] of byWord.flat()) hits.set(id, [...(hits.get(id) ?? []), weight]);
    const most = Math.max(0, ...[...hits.values()].map((weights) => weights.length));
    // A theme in the tree is preferred, and there a leaf.
    const rank = (id) => hits.get(id).reduce((a, b) => a + b) * (inTree.has(id) ? 1 : 0.5) * (id in children ? 0.6 : 1);
    const ranked = [...hits.keys()].filter((id) => hits.get(id).length === most);
    ranked.sort((a, b) => rank(b) - rank(a) || items[b].size - items[a].size);
    return { ranked, missing: byWord.length - most };
  };
}
