export { csiSocketPath, pipeNameOf, registrationSocketPath } from './addresses.js';
export { serveDriver, type DriverServer, type DriverServerOptions, type DriverState } from './driver-server.js';
export type { CallObserver } from './grpc-server.js';
export { isAnswered } from './kept-socket.js';
export { StatusError, type StatusName } from './status.js';
