function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i += 1) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j += 1) {
      const replaced = (above[j] ?? 0) + (a[i] === b[j] ? 0 : 1);
      row.push(Math.min(replaced, (above[j + 1] ?? 0) + 1, (row[j] ?? 0) + 1));
    }
    above = row;
  }
  return above[b.length] ?? 0;
}

function lettersOf(name: string): string {
  return name
    .toLowerCase()
    .replace(/^wincsi_/, '')
    .replace(/[-_. ]/g, '');
}

/** " Did you mean …?" for the known name that a wrong one is close to, or nothing. */
export function suggest(wrong: string, known: string[]): string {
  const letters = lettersOf(wrong);
  const [nearest] = known
    .map((name) => ({ name, distance: editDistance(letters, lettersOf(name)) }))
    .filter(({ distance }) => distance <= Math.max(2, letters.length / 4))
    .sort((a, b) => a.distance - b.distance);
  return nearest ? ` Did you mean ${nearest.name}?` : '';
}
