#include "disk/database.h"

#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>

#include <array>

#include "base/check.h"
#include "base/memory.h"
#include "disk/store_errors.h"
#include "disk/store_files.h"

namespace watchkv::disk {
namespace {

// At full size from 2 GiB of memory up.
std::size_t MemtableBytes() {
  static const std::size_t bytes = std::min<std::uint64_t>(32 << 20, MemoryLimitBytes() / 64);
  return bytes;
}

rocksdb::DBOptions DatabaseOptions(bool create) {
  rocksdb::DBOptions options;
  options.create_if_missing = create;
  options.create_missing_column_families = create;
  options.atomic_flush = true;
  options.allow_concurrent_memtable_write = false;
  options.enable_write_thread_adaptive_yield = false;
  // Small, steady write-back, so that a flush does not hold up the Raft log's syncs.
  options.bytes_per_sync = 1 << 20;
  UseStoreFiles(options);
  options.max_manifest_file_size = 16 << 20;
  options.stats_dump_period_sec = 0;
  return options;
}

// Changes arrive in key order, so their files do not overlap and move down without rewriting.
rocksdb::ColumnFamilyOptions TableOptions() {
  rocksdb::BlockBasedTableOptions blocks;
  blocks.block_cache = rocksdb::NewLRUCache(2 * MemtableBytes());
  blocks.block_size = 8 << 10;
  blocks.checksum = rocksdb::kXXH3;
  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(blocks));
  options.write_buffer_size = MemtableBytes();
  options.max_write_buffer_number = 4;
  options.compression = rocksdb::kNoCompression;
  options.level_compaction_dynamic_level_bytes = true;
  return options;
}

}  // namespace

struct Database::Engine {
  ~Engine() {
    if (snapshot) db->ReleaseSnapshot(snapshot);
  }

  rocksdb::ColumnFamilyHandle* Handle(Table table) const {
    return tables[static_cast<std::size_t>(table)];
  }

  Result<std::optional<std::string>> Get(rocksdb::ReadTier tier, Table table,
                                         std::string_view key) const {
    rocksdb::ReadOptions options;
    options.read_tier = tier;
    options.snapshot = snapshot;
    std::string value;
    const rocksdb::Status status = db->Get(options, Handle(table), key, &value);
    if (status.IsNotFound()) return std::nullopt;
    WATCHKV_RETURN_IF_ERROR(Convert(status));
    return value;
  }

  // Shared with frozen views.
  std::shared_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> tables;
  const rocksdb::Snapshot* snapshot = nullptr;
};

struct Batch::Writes : rocksdb::WriteBatch {};

Batch::Batch(Database& database) : database_(database), writes_(std::make_unique<Writes>()) {}

Batch::~Batch() = default;

void Batch::Put(Table table, std::string_view key, std::string_view value) {
  WATCHKV_CHECK(writes_->Put(database_.engine_->Handle(table), key, value).ok());
}

void Batch::Put(Table table, std::string_view key, std::string_view head, std::string_view tail) {
  const rocksdb::Slice whole_key(key);
  const std::array<rocksdb::Slice, 2> value{head, tail};
  WATCHKV_CHECK(
      writes_->Put(database_.engine_->Handle(table), {&whole_key, 1}, {value.data(), value.size()})
          .ok());
}

void Batch::Delete(Table table, std::string_view key) {
  WATCHKV_CHECK(writes_->Delete(database_.engine_->Handle(table), key).ok());
}

absl::Status Batch::Write() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  const rocksdb::Status status = database_.engine_->db->Write(options, writes_.get());
  // Keep the buffer for next time, unless one huge revision blew it up.
  if (writes_->GetDataSize() > MemtableBytes()) writes_ = std::make_unique<Writes>();
  writes_->Clear();
  return Convert(status);
}

Result<std::unique_ptr<Database>> Database::Open(const Path& path, bool create) {
  return Open(path, create ? Access::kCreate : Access::kWrite);
}

Result<std::unique_ptr<Database>> Database::OpenToRead(const Path& path) {
  return Open(path, Access::kRead);
}

Result<std::unique_ptr<Database>> Database::Open(const Path& path, Access access) {
  WATCHKV_RETURN_IF_ERROR(access == Access::kCreate ? CreateFolder(path)
                                                    : FindManifest(path).status());
  const rocksdb::DBOptions whole = DatabaseOptions(access == Access::kCreate);
  const rocksdb::ColumnFamilyOptions options = TableOptions();
  const std::vector<rocksdb::ColumnFamilyDescriptor> tables{
      {rocksdb::kDefaultColumnFamilyName, options}, {"changes", options}, {"state", options}};
  auto engine = std::make_unique<Engine>();
  rocksdb::DB* db = nullptr;
  const rocksdb::Status opened =
      access == Access::kRead
          ? rocksdb::DB::OpenForReadOnly(whole, path, tables, &engine->tables, &db)
          : rocksdb::DB::Open(whole, path, tables, &engine->tables, &db);
  WATCHKV_RETURN_IF_ERROR(ConvertOpening(opened, path));
  engine->db.reset(db, [handles = engine->tables](rocksdb::DB* closing) {
    for (auto* handle : handles) closing->DestroyColumnFamilyHandle(handle);
    delete closing;
  });
  return std::unique_ptr<Database>(new Database(std::move(engine)));
}

Database::Database(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}

Database::~Database() = default;

Result<Path> Database::MarkPath(const Path& path) {
  WATCHKV_ASSIGN_OR_RETURN(const Path manifest, FindManifest(path));
  return MarkOfManifest(manifest);
}

absl::Status Database::VerifyChecksums() const { return Convert(engine_->db->VerifyChecksum()); }

Result<std::optional<std::string>> Database::Get(Table table, std::string_view key) const {
  return engine_->Get(rocksdb::kReadAllTier, table, key);
}

Result<std::optional<std::string>> Database::GetFlushed(Table table, std::string_view key) const {
  return engine_->Get(rocksdb::kPersistedTier, table, key);
}

absl::Status Database::Scan(Table table, std::string_view first, Visitor visit) const {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  options.snapshot = engine_->snapshot;
  const std::unique_ptr<rocksdb::Iterator> row(
      engine_->db->NewIterator(options, engine_->Handle(table)));
  row->Seek(first);
  while (row->Valid() && visit(row->key().ToStringView(), row->value().ToStringView())) row->Next();
  return Convert(row->status());
}

std::unique_ptr<Database> Database::Freeze() const {
  std::unique_ptr<Database> view = Share();
  view->engine_->snapshot = engine_->db->GetSnapshot();
  return view;
}

std::unique_ptr<Database> Database::Share() const {
  auto view = std::make_unique<Engine>();
  view->db = engine_->db;
  view->tables = engine_->tables;
  return std::unique_ptr<Database>(new Database(std::move(view)));
}

absl::Status Database::Checkpoint(const Path& folder) {
  rocksdb::Checkpoint* created = nullptr;
  WATCHKV_RETURN_IF_ERROR(Convert(rocksdb::Checkpoint::Create(engine_->db.get(), &created)));
  return Convert(std::unique_ptr<rocksdb::Checkpoint>(created)->CreateCheckpoint(folder));
}

void Database::Abandon() {
  engine_->db->SetDBOptions({{"avoid_flush_during_shutdown", "true"}}).PermitUncheckedError();
  rocksdb::CancelAllBackgroundWork(engine_->db.get(), /*wait=*/true);
}

absl::Status Database::Flush() {
  return Convert(engine_->db->Flush(rocksdb::FlushOptions(), engine_->tables));
}

void Database::StartFlush() {
  std::uint64_t under_way = 0;
  engine_->db->GetAggregatedIntProperty(rocksdb::DB::Properties::kNumImmutableMemTable, &under_way);
  if (under_way > 0) return;
  rocksdb::FlushOptions options;
  options.wait = false;
  options.allow_write_stall = true;
  engine_->db->Flush(options, engine_->tables).PermitUncheckedError();
}

std::uint64_t Database::FileBytes(Table table) const {
  std::uint64_t bytes = 0;
  engine_->db->GetIntProperty(engine_->Handle(table), rocksdb::DB::Properties::kLiveSstFilesSize,
                              &bytes);
  return bytes;
}

absl::Status Database::Reclaim(Table table, std::string_view last) {
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  const rocksdb::Slice end(last);
  const rocksdb::Status status =
      engine_->db->CompactRange(options, engine_->Handle(table), nullptr, &end);
  return status.IsManualCompactionPaused() ? Refuse(Refusal::kStopping) : Convert(status);
}

void Database::StopReclaiming() { engine_->db->DisableManualCompaction(); }

}  // namespace watchkv::disk
