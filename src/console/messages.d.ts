// The gateway's JSON, as far as the page reads it. A field at its default is left out.

/** A key or a value, one byte to a character. So `<` gives the store's order. */
type Bytes = string;
type Base64 = string;
/** In decimal. A number would round it. */
type Int64 = string;

interface KeyValue {
  key: Base64;
  value?: Base64;
  create_revision?: Int64;
  mod_revision: Int64;
  version?: Int64;
  lease?: Int64;
}

interface Change {
  type?: "DELETE";
  kv: KeyValue;
  expired?: boolean;
  hold?: string;
}

interface Selector {
  key?: Base64;
  tree?: { path?: Base64; depth?: number };
  glob?: Base64;
  prefix?: Base64;
  range?: { begin?: Base64; end?: Base64 };
}

interface WatchResponse {
  type?: "SNAPSHOT" | "SYNCED" | "PROGRESS" | "RESET" | "ATTACHED";
  events?: Change[];
  revision?: Int64;
  cursor?: object;
  session?: Int64;
  ack_timeout_ms?: number;
}

interface RangeResponse {
  header: { revision: Int64 };
  kvs?: KeyValue[];
  more?: boolean;
  count?: Int64;
}

interface Stats {
  member_id: Int64;
  leader_id?: Int64;
  unix_ms: Int64;
  revision: Int64;
  compacted_revision?: Int64;
  keys?: Int64;
  watchers?: Int64;
  writes?: Int64;
  events?: Int64;
}

/** Whatever has selectors. */
interface Selecting {
  selectors?: Selector[];
  abridged?: boolean;
}

interface Watcher extends Selecting {
  address?: string;
  user?: string;
  api?: "ETCD" | "LOCK";
  http?: boolean;
  mode?: "LATEST" | "SYNC";
  session?: Int64;
  state?: "BEHIND" | "SNAPSHOT" | "GATHERING";
  lag?: Int64;
}

interface SyncSession extends Selecting {
  id: Int64;
  user?: string;
  ack_timeout_ms?: number;
  held_changes?: Int64;
  waiting_writers?: Int64;
  held_keys?: { key: Base64; waiting_writers?: Int64 }[];
}

interface Observer extends Selecting {
  name: string;
  backlog?: Int64;
  oldest_age_ms?: Int64;
  workers?: number;
  claimed?: Int64;
  failing?: Int64;
  failing_keys?: { key: Base64; failures?: number; last_error?: string }[];
}

interface Member {
  ID: Int64;
  name?: string;
  peerURLs?: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

/** The reply of each unary route. */
interface Replies {
  "/v3/auth/authenticate": { token: string };
  "/v3/auth/role/get": { perm?: { permType?: string; key?: Base64; range_end?: Base64 }[] };
  "/v3/auth/status": { enabled?: boolean; authRevision?: Int64 };
  "/v3/auth/user/get": { roles?: string[] };
  "/v3/cluster/member/list": { members?: Member[] };
  "/v3/kv/range": RangeResponse;
  "/v3/kv/txn": { succeeded?: boolean; responses: { response_range?: RangeResponse }[] };
  "/v3/maintenance/status": {
    dbSize?: Int64;
    raftTerm?: Int64;
    errors?: string[];
    watchkvVersion: string;
  };
  "/watchkv/v1/acknowledge": object;
  "/watchkv/v1/detach": object;
  "/watchkv/v1/inspect/history": {
    versions?: Change[];
    next_revision?: Int64;
    compacted_revision?: Int64;
  };
  "/watchkv/v1/inspect/sessions": {
    totals?: { sessions?: Int64; held_changes?: Int64; waiting_writers?: Int64 };
    sessions?: SyncSession[];
    more?: boolean;
  };
  "/watchkv/v1/inspect/stats": Stats;
  "/watchkv/v1/inspect/watchers": {
    totals?: { every?: Int64; latest?: Int64; sync?: Int64; behind?: Int64; max_lag?: Int64 };
    watchers?: Watcher[];
    more?: boolean;
  };
  "/watchkv/v1/keepalive": object;
  "/watchkv/v1/list": {
    entries?: { name?: Base64; kv?: KeyValue; has_children?: boolean }[];
    revision: Int64;
    next_page_token?: Base64;
  };
  "/watchkv/v1/observers/list": { observers?: Observer[] };
}
