/** Owned by Administrators. Full control for them and SYSTEM, inherited by all below, and nothing from above. */
export const ADMINISTRATORS_ONLY = 'O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)';

/** Modify for Authenticated Users: the host does not know container accounts, so it must be a well-known group. */
const CONTAINER_RIGHT = '(A;OICI;0x1301bf;;;AU)';
const INHERITED_ENTRY = /\([A-Z]+;(?:[A-Z]{2})*ID(?:[A-Z]{2})*;/;

/** Adds the containers' right to a DACL, in the order that Windows expects: after its own entries, before inherited ones. */
export function withContainerRight(dacl: string): string {
  // With no list at all, everyone has every right. A list of one entry would take those away.
  if (!dacl.startsWith('D:') || dacl.includes('NO_ACCESS_CONTROL') || dacl.includes(CONTAINER_RIGHT)) return dacl;
  const at = INHERITED_ENTRY.exec(dacl)?.index ?? dacl.length;
  return `${dacl.slice(0, at)}${CONTAINER_RIGHT}${dacl.slice(at)}`;
}

/** Whether the DACL takes nothing from the folder above. */
export function isProtected(sddl: string): boolean {
  return /D:(?:A[IR])*P/.test(sddl);
}
