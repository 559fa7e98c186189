// Uses Node's etcd3 as an application would. Usage: node etcd3_user.js PORT PART
const assert = require('node:assert/strict');
const { on, once } = require('node:events');
const { Etcd3, EtcdLeaseInvalidError, EtcdLockFailedError } = require('etcd3');

const client = new Etcd3({
  hosts: `127.0.0.1:${process.argv[2]}`,
  grpcOptions: { 'grpc.enable_http_proxy': 0 },
});

// Gives a function that waits for the arguments of the emitter's next such event.
function reader(emitter, name) {
  const events = on(emitter, name);
  return async () => (await events.next()).value;
}

const parts = {
  async keys() {
    const app = client.namespace('/app/');
    await app.put('a').value('1');
    await app.put('b').value('2');
    assert.equal((await app.put('a').value('3').getPrevious()).value.toString(), '1');
    assert.deepEqual(await app.getAll().strings(), { a: '3', b: '2' });
    assert.deepEqual(await client.getAll().sort('Key', 'Descend').limit(1).keys(), ['/app/b']);
    const swap = () => app.if('a', 'Value', '==', '3').then(app.put('a').value('4')).commit();
    assert.deepEqual([(await swap()).succeeded, (await swap()).succeeded], [true, false]);

    const increment = async (tx) => tx.put('n').value((await tx.get('n').number()) + 1);
    await Promise.all([1, 2, 3, 4].map(() => client.stm({ retries: 20 }).transact(increment)));
    assert.equal(await client.get('n').number(), 4);
    assert.equal((await app.delete().all()).deleted, '2');
    const { members } = await client.cluster.memberList({});
    assert.equal(members[0].ID, (await client.maintenance.status()).leader);
  },

  async leases() {
    const kept = client.lease(6);
    await kept.put('kept').value('1');
    await once(kept, 'keepaliveSucceeded');
    const lost = once(kept, 'lost');
    await client.leaseClient.leaseRevoke({ ID: await kept.grant() });
    assert.ok((await lost)[0] instanceof EtcdLeaseInvalidError);
    assert.equal(await client.get('kept'), null);

    const watcher = await client.watch().key('brief').withPreviousKV().create();
    const nextDelete = reader(watcher, 'delete');
    await client.lease(2, { autoKeepAlive: false }).put('brief').value('2');
    assert.equal((await nextDelete())[1].value.toString(), '2');
    await watcher.cancel();
  },

  async locks() {
    const held = await client.lock('job').acquire();
    await assert.rejects(client.lock('job').acquire(), EtcdLockFailedError);
    await held.release();
    assert.equal(await client.lock('job').do(() => 'ran'), 'ran');
  },

  async elections() {
    const election = client.election('boss');
    const first = election.campaign('one');
    await once(first, 'elected');
    const observer = await election.observe();
    assert.equal(observer.leader(), 'one');
    const nextLeader = reader(observer, 'change');
    await first.proclaim('uno');
    assert.deepEqual(await nextLeader(), ['uno']);
    const second = election.campaign('two');
    await Promise.all([once(second, 'elected'), first.resign()]);
    while (observer.leader() !== 'two') await nextLeader();
    await observer.cancel();
    await second.resign();
  },

  // Together they are over the client's limit of 4 MiB for one message.
  async large_values() {
    const values = [0, 1, 2, 3, 4, 5].map((number) => Buffer.alloc(1_000_000, number));
    const watch = () => reader(client.watch().key('big').startRevision('2').watcher(), 'put');
    const live = watch();
    for (const value of values) await client.put('big').value(value);
    for (const next of [live, watch()]) {
      for (const value of values) assert.ok((await next())[0].value.equals(value));
    }
  },

  // Prints the keys that it sees, until "/end".
  async follow() {
    const watcher = await client.watch().prefix('/').create();
    const next = reader(watcher, 'put');
    console.log('watching');
    for (let key; key !== '/end'; console.log(key)) key = (await next())[0].key.toString();
  },
};

parts[process.argv[3]]().then(() => {
  console.log('done');
  client.close();
  process.exit();
});
