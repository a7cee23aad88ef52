import { describe, expect, it } from 'vitest';
import { serverOf, Turns } from '../../../src/machine/powershell/turns.js';

const remote = (server, since = 0) => ({ pace: 'remote', server, since });

describe('turns', () => {
  it('finds the server that a pipeline waits on', () => {
    expect(serverOf([{ parameters: { RemotePath: '\\\\Files\\a\\b' } }])).toBe('files');
    expect(serverOf([{ where: { TargetPortalAddress: '192.0.2.1' } }, {}])).toBe('192.0.2.1');
    expect(serverOf([{ parameters: { NodeAddress: 'iqn.a', TargetPortalAddress: 'san' } }])).toBe('san');
    expect(serverOf([{}])).toBeUndefined();
  });

  it('leaves a slot for other servers', () => {
    const waiting = [remote('a'), remote('b')];
    expect(new Turns(4, 1000).next(waiting, [remote('a'), remote('a')], 0)).toBe(waiting[1]);
  });

  it('runs a remote call in a pool of one', () => {
    expect(new Turns(1, 1000).next([remote('a')], [], 0)).toBeDefined();
  });

  it('ousts the longest stuck call, only once it is stuck and only for another server', () => {
    const turns = new Turns(4, 1000);
    const running = [{ pace: 'slow', since: 0 }, remote('a', 200), remote('b', 100)];
    expect(turns.inTheWay([remote('c')], running, 1099)).toBeUndefined();
    expect(turns.inTheWay([remote('c')], running, 2000)).toBe(running[2]);
    expect(turns.inTheWay([remote('a'), { since: 0 }], running, 2000)).toBeUndefined();
    expect(turns.inTheWay([remote('c')], running.slice(1), 2000)).toBeUndefined();
  });

  it('serves a server that was stuck last, until it answers promptly', () => {
    const turns = new Turns(4, 1000);
    const waiting = [remote('a'), remote('b')];
    turns.ended(remote('a'), 1000);
    expect(turns.next(waiting, [], 1000)).toBe(waiting[1]);
    expect(turns.next([waiting[0]], [], 1000)).toBe(waiting[0]);
    turns.ended(remote('a', 1000), 1001);
    expect(turns.next(waiting, [], 1001)).toBe(waiting[0]);
  });
});
