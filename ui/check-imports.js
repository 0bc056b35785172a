// Fails if imports in src/ run in a circle, between files or between folders. Imports of types count too.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const moduleOf = (path) => path.replace(/\.tsx?$/, "");

const imports = readdirSync("src", { recursive: true })
  .filter((file) => /\.tsx?$/.test(file))
  .map((file) => join("src", file))
  .flatMap((file) =>
    [...readFileSync(file, "utf8").matchAll(/\b(?:from|import)[ (]"(\.[^"]*)"/g)].map(([, target]) => [
      file,
      join(dirname(file), target),
    ]),
  );

/** The first circle, from a node back to itself, when each file counts as `nodeOf(file)`. */
function findCircle(nodeOf) {
  const edges = imports.map((pair) => pair.map(nodeOf)).filter(([from, to]) => from !== to);
  const cleared = new Set();
  function visit(node, trail) {
    if (trail.includes(node)) return [...trail.slice(trail.indexOf(node)), node];
    if (cleared.has(node)) return undefined;
    for (const [from, to] of edges) {
      const circle = from === node && visit(to, [...trail, node]);
      if (circle) return circle;
    }
    cleared.add(node);
  }
  return edges.map(([from]) => visit(from, [])).find(Boolean);
}

for (const circle of [findCircle(moduleOf), findCircle(dirname)].filter(Boolean)) {
  console.error(`Imports run in a circle: ${circle.join(" -> ")}. Move what they share below them.`);
  process.exitCode = 1;
}
