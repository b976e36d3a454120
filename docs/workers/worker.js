// A worker for purchase.sql. With --once it stops when there is nothing left to do.
// DATABASE_URL names the database with wfresume, and ERP_URL the one with erp.sql.
'use strict';

const { hostname } = require('node:os');
const { setTimeout: sleep } = require('node:timers/promises');
const { Client } = require('pg');

const QUEUE = 'purchase';
const NAME = `${hostname()}:${process.pid}`;

// The effect certainly did not happen. Any other error means that it may have.
class NotApplied extends Error {}

async function connectToErp() {
  // A call must give up well within its lease, or it could land after a lookup has missed it.
  const erp = new Client({
    connectionString: process.env.ERP_URL,
    connectionTimeoutMillis: 10_000,
    statement_timeout: 30_000,
  });
  // A lost connection also rejects the query, which is where it is handled.
  erp.on('error', () => {});
  await erp.connect();
  return erp;
}

async function createOrder(job) {
  const erp = await connectToErp().catch((error) => {
    throw new NotApplied(error.message);
  });
  const { rows } = await erp
    .query('INSERT INTO orders (reference, amount) VALUES ($1, $2) RETURNING id', [
      job.effect_key,
      job.input.amount,
    ])
    .finally(() => erp.end());
  return rows[0].id;
}

async function findOrder(job) {
  const erp = await connectToErp();
  const { rows } = await erp
    .query('SELECT id FROM orders WHERE reference = $1', [job.effect_key])
    .finally(() => erp.end());
  if (rows.length === 0) throw new NotApplied('the ERP has no such order');
  return rows[0].id;
}

// Stands in for mail or chat.
async function send(message) {
  console.log(message);
}

// Does the job, and returns its result and external id.
async function perform(job) {
  if (job.stage === 'order') {
    const order = job.mode === 'lookup' ? await findOrder(job) : await createOrder(job);
    return { result: { order }, externalId: order };
  }
  if (job.stage === 'notify') {
    await send(`${job.ref} is order ${job.results.order.order}`);
    return { result: {} };
  }
  throw new Error(`no code for stage ${job.stage}`);
}

async function report(db, statement, ...values) {
  try {
    await db.query(statement, values);
  } catch (error) {
    // These two mean that the job is no longer this worker's.
    if (!['PT409', 'PT410'].includes(error.code)) throw error;
    console.error(error.message);
  }
}

async function performWithHeartbeats(db, job) {
  let beat;
  const timer = setInterval(() => {
    beat ??= report(db, 'SELECT wf_heartbeat($1)', job.lease_token).then(() => (beat = null));
  }, (job.lease_seconds * 1000) / 3);
  try {
    return await perform(job);
  } finally {
    clearInterval(timer);
    await beat;
  }
}

// Does one job, if there is one. Outside BEGIN, the claim commits before the work begins.
async function work(db) {
  const { rows: [job] } = await db.query(
    "SELECT *, date_part('epoch', lease_until - now()) AS lease_seconds FROM wf_claim($1, $2)",
    [QUEUE, NAME],
  );
  if (!job) return false;
  const token = job.lease_token;
  await performWithHeartbeats(db, job).then(
    ({ result, externalId }) => {
      const complete = 'SELECT wf_complete($1, $2, external_id => $3)';
      return report(db, complete, token, JSON.stringify(result), externalId);
    },
    (error) => {
      const applied = error instanceof NotApplied ? false : null;
      return report(db, 'SELECT wf_fail($1, $2, applied => $3)', token, String(error), applied);
    },
  );
  return true;
}

// Sends, then commits: a crash in between sends a notice twice, and loses none.
async function deliverNotices(db) {
  await db.query('BEGIN');
  const { rows: notices } = await db.query('SELECT * FROM wf_take_notices()');
  for (const notice of notices) {
    const recipients = notice.recipients?.join(', ') || 'operators';
    await send(`to ${recipients}: ${notice.kind} for ${notice.ref} at ${notice.stage}`);
  }
  await db.query('COMMIT');
  return notices.length > 0;
}

async function main() {
  const db = new Client({ connectionString: process.env.DATABASE_URL });
  await db.connect();
  for (;;) {
    const worked = await work(db);
    const delivered = await deliverNotices(db);
    if (worked || delivered) continue;
    if (process.argv.includes('--once')) break;
    await sleep(1000);
  }
  await db.end();
}

main();
