import pg from 'pg';

// An engine opens a dozen sessions, and a new one must read the description of every table that it touches. That was
// half of the server's work. So the sessions that one test's engines end are reset, and serve the next test's.

const maxKept = 12;
const byDatabase = new Map();
const addressOf = ({ user, host, port, database }) => `${user}@${host}:${port}/${database}`;

const { connect } = pg.Client.prototype;
pg.Client.prototype.connect = function (...parameters) {
  const { application_name, user, database, ...settings } = this.getStartupConf();
  const isPlain = application_name === 'batonflow' && !this.ssl && Object.keys(settings).length === 0;
  if (isPlain) byDatabase.get(addressOf(this))?.(this);
  return connect.apply(this, parameters);
};

/** Keeps engines' sessions on the database at `url`. Returns the function to call between two tests. */
export function keepSessions(url) {
  let ready = [];
  let ended = [];

  byDatabase.set(addressOf(new pg.Client(url)), (client) => {
    const kept = ready.pop();
    if (kept?.connection.stream.readyState === 'open') resume(client, kept);
    const endedInThisTest = ended;
    client.connection.end = function () {
      const isKept = endedInThisTest === ended && client._connected && ready.length + ended.length < maxKept;
      if (isKept && this.stream.writable) ended.push(detach(client));
      else pg.Connection.prototype.end.call(this);
    };
  });

  return async () => {
    const resetting = ended;
    ended = [];
    ready = [...(await Promise.all(resetting)).filter(Boolean), ...ready];
  };
}

/** Gives the client an open session, whose answer to a sync stands for the end of the server's greeting. */
function resume(client, { connection, key }) {
  connection.removeAllListeners().ref();
  client.connection = Object.assign(connection, {
    parsedStatements: {},
    submittedNamedStatements: {},
    connect: () => process.nextTick(() => connection.emit('connect')),
    startup() {
      connection.emit('backendKeyData', key);
      connection.sync();
    },
  });
}

/** To the client, its session ends. One that cannot be reset, such as one inside a transaction, really does. */
async function detach(client) {
  const { connection, processID, secretKey } = client;
  client.connection = new pg.Connection();
  for (const listener of connection.listeners('end')) client.connection.once('end', listener);
  const giveUp = () => connection.stream.destroy();
  connection.removeAllListeners().on('error', giveUp).on('errorMessage', giveUp);
  // A session that ends reports its statistics.
  for (const text of ['discard all', 'select pg_stat_force_next_flush()']) {
    if (connection.stream.destroyed) break;
    connection.query(text);
    await new Promise((resolve) => connection.once('readyForQuery', resolve).once('end', resolve));
  }
  connection.unref();
  client.connection.emit('end');
  return !connection.stream.destroyed && { connection, key: { processID, secretKey } };
}
