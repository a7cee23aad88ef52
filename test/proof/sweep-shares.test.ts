import { sweep } from './sweep.js';
import type { HostState } from '../../src/simulator/index.js';
import { adminMapping, AZURE_FILES, azureFile, server, smb, storageAccount } from './fixtures.js';

const breakIt = ({ mappings }: HostState) => void (mappings![0]!.status = 'Disconnected');
const folder = {
  drivers: 'smb',
  host: { servers: [server('files')] },
  spec: smb('pv', '//files/data/a'),
  file: 'shares/files/data/a/own',
};

sweep({
  SMB: { ...folder, breakIt },
  'SMB inline': { ...folder, spec: { ...folder.spec, inline: true }, breakIt },
  'SMB where the root is denied': {
    ...folder,
    host: { servers: [server('files', { shares: [{ name: 'data', dir: 'shares/files/data', rootDenied: true }] })] },
    calls: ['stage', 'unstage'],
  },
  "SMB on an administrator's mapping": {
    ...folder,
    host: { ...folder.host, mappings: [adminMapping('\\\\files\\data')] },
    calls: ['stage', 'publish', 'unpublish', 'unstage'],
  },
  "SMB below two of an administrator's mappings": {
    ...folder,
    host: { ...folder.host, mappings: [adminMapping('\\\\files\\data\\a'), adminMapping('\\\\files\\data')] },
    calls: ['stage', 'unstage'],
  },
  'Azure Files': {
    drivers: 'azure-file',
    host: { servers: [storageAccount()] },
    spec: azureFile('pv'),
    file: `shares/${AZURE_FILES}/data/own`,
    breakIt,
  },
});
