// Runs under node.exe: probe.js NAME runs one check in a new folder. The process must then end by itself.
import { mkdtempSync } from 'node:fs';
import { checks } from './checks/index.js';

const name = process.argv[2];
await checks[name](mkdtempSync('C:\\check-'));
console.log(`passed on ${process.platform}: ${name}`);
