// The search. Each word matches on its own, at the start of a word, and the best hit opens.

const MOST_LISTED = 100; // A first letter matches nearly every theme, and they take long to lay out.
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;
const wordsOf = (text) => text.normalize().toLowerCase().match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
const spaced = (text) => ` ${wordsOf(text).join(" ")} `;

// A theme lists one form of each word, so common endings of the query are optional.
const stemOf = (word) => word.replace(/(?<=.{3})(?:ies|es|s|ing|ed)$/, "").replace(/(?<=..)([gmnprt])\1$/, "$1");

function indexOf(item) {
  const examples = item.typical.flatMap((row) => report.samples[row]).join(" ");
  const terms = item.terms.map((term, rank) => [spaced(term), 4 - rank / 5]);
  return [[spaced(item.name), 6], ...terms, [spaced(examples), 1]];
}

// The number of words that match counts most, and then where they match, and whether wholly.
function scoreOf(fields, words) {
  return words.reduce((sum, [word, start]) => {
    const weights = fields.map(([text, weight]) => text.includes(start) * weight * (text.includes(word) ? 1 : 0.8));
    const best = Math.max(...weights);
    return sum + (best && 100 + best);
  }, 0);
}

function setUpSearch(article, method) {
  const { items, children } = method.outline;
  const entries = all(".tree li", article).map((node) => ({ node, id: node.querySelector("a").dataset.theme }));
  const inTree = new Set(entries.map(({ id }) => id));
  const index = Object.values(items).map((item) => [item.id, indexOf(item)]);

  function search(query) {
    const words = wordsOf(query).map((word) => [` ${word} `, UNSPACED.test(word) ? word : ` ${stemOf(word)}`]);
    const hits = new Map(index.map(([id, fields]) => [id, scoreOf(fields, words)]).filter(([, score]) => score));
    // Among equal hits, one in the tree comes first, and there a leaf.
    const rank = (id) => hits.get(id) + 3 * inTree.has(id) - (id in children);
    const ranked = [...hits.keys()].sort((a, b) => rank(b) - rank(a) || items[b].size - items[a].size);
    const [best] = ranked;
    const own = ranked.filter((id) => inTree.has(id));
    const [listed, shown] = [new Set(own.slice(0, MOST_LISTED)), new Set()];
    for (const { node, id } of entries) {
      if (!node.classList.toggle("match", listed.has(id))) continue;
      for (let item = node; item; item = above(item)) shown.add(item);
    }
    for (const { node } of entries) node.hidden = words.length > 0 && !shown.has(node);
    for (const node of shown) fold(node, false);
    const count = own.length > MOST_LISTED ? `The best ${MOST_LISTED} of ${own.length}` : own.length;
    const found = `${count} in the tree${hits.size > own.length ? `, ${hits.size - own.length} at other k` : ""}`;
    article.querySelector(".matches").value = query.trim() && (best ? found : "No theme matches.");
    if (words.length) choose(best, false);
  }

  const box = article.querySelector(".search");
  box.addEventListener("input", () => search(box.value));
  box.addEventListener("keydown", ({ key }) => key === "Enter" && article.querySelector(".tree [aria-current]")?.click());
}
