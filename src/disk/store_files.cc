#include "disk/store_files.h"

#include <fcntl.h>
#include <rocksdb/file_system.h>
#include <rocksdb/listener.h>
#include <rocksdb/options.h>
#include <zlib.h>

#include <array>
#include <cstdio>

#include "base/log.h"
#include "base/text.h"
#include "disk/mark.h"
#include "disk/room.h"

namespace watchkv::disk {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::string_view kManifestPrefix = "MANIFEST-";

IOStatus ForRocksDb(const absl::Status& status) {
  if (status.ok()) return IOStatus::OK();
  const std::string message(status.message());
  if (absl::IsResourceExhausted(status)) return IOStatus::NoSpace(message);
  return absl::IsDataLoss(status) ? IOStatus::Corruption(message) : IOStatus::IOError(message);
}

bool IsManifest(const Path& path) { return path.filename().native().starts_with(kManifestPrefix); }

std::uint64_t ExtendCrc(std::uint64_t crc, std::string_view bytes) {
  return crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// RocksDB announces each table on the thread that then creates its file.
thread_local bool next_table_is_compacted = false;

class TableListener final : public rocksdb::EventListener {
  void OnTableFileCreationStarted(const rocksdb::TableFileCreationBriefInfo& table) override {
    next_table_is_compacted = table.reason == rocksdb::TableFileCreationReason::kCompaction;
  }
};

class ErrorLogger final : public rocksdb::Logger {
 public:
  ErrorLogger() : Logger(rocksdb::ERROR_LEVEL) {}

  using Logger::Logv;
  void Logv(rocksdb::InfoLogLevel level, const char* format, va_list arguments) override {
    if (level != rocksdb::ERROR_LEVEL && level != rocksdb::FATAL_LEVEL) return;
    std::array<char, 1024> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    LogError("RocksDB: " + Escape(line.data()));
  }
  void LogHeader(const char*, va_list) override {}
};

class AppendedFile : public rocksdb::FSWritableFile {
 public:
  AppendedFile(File file, bool waits) : file_(std::move(file)), waits_(waits) {}

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& data, const IOOptions&, IODebugContext*) override {
    const auto write = [&] { return file_->WriteAt(size_, data.ToStringView()); };
    const absl::Status status = waits_ ? WhenThereIsRoom(write) : write();
    if (status.ok()) size_ += data.size();
    return ForRocksDb(status);
  }
  IOStatus RangeSync(std::uint64_t offset, std::uint64_t size, const IOOptions&,
                     IODebugContext*) override {
    file_->StartWriteBack(offset, size);
    return IOStatus::OK();
  }
  IOStatus Flush(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }
  IOStatus Sync(const IOOptions&, IODebugContext*) override { return ForRocksDb(file_->Sync()); }
  IOStatus Close(const IOOptions&, IODebugContext*) override {
    file_.reset();
    return IOStatus::OK();
  }
  std::uint64_t GetFileSize(const IOOptions&, IODebugContext*) override { return size_; }

 private:
  std::optional<File> file_;
  const bool waits_;
  std::uint64_t size_ = 0;
};

// RocksDB acts on an edit only once Sync has returned, so nothing rests on what is past the mark.
class MarkedManifest final : public AppendedFile {
 public:
  MarkedManifest(File file, Path path)
      : AppendedFile(std::move(file), /*waits=*/true), path_(std::move(path)) {}

  using AppendedFile::Append;
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    crc_ = ExtendCrc(crc_, data.ToStringView());
    return AppendedFile::Append(data, options, debug);
  }
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const IOStatus synced = AppendedFile::Sync(options, debug);
    return synced.ok() ? ForRocksDb(MarkUpTo(GetFileSize(options, debug))) : synced;
  }

 private:
  absl::Status MarkUpTo(std::uint64_t size) {
    if (!mark_) {
      WATCHKV_ASSIGN_OR_RETURN(mark_, Mark::Open(MarkOfManifest(path_)));
      // Both names must be durable before CURRENT can point here.
      WATCHKV_RETURN_IF_ERROR(SyncFolder(path_.parent_path()));
    }
    WATCHKV_RETURN_IF_ERROR(mark_->Write({size, crc_, 0}));
    return mark_->Sync();
  }

  const Path path_;
  std::optional<Mark> mark_;
  std::uint64_t crc_ = 0;
};

// Up to its mark, which leaves out an edit that a crash tore.
Result<std::string> ReadManifest(const Path& path) {
  WATCHKV_ASSIGN_OR_RETURN(const auto mark, Mark::Read(MarkOfManifest(path)));
  WATCHKV_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  WATCHKV_ASSIGN_OR_RETURN(std::string bytes, file.ReadAll());
  if (!mark) return bytes;
  const auto [size, crc, unused] = *mark;
  const std::string name = Quoted(path.native());
  if (bytes.size() < size) return absl::DataLossError(name + " is cut short");
  bytes.resize(size);
  if (ExtendCrc(0, bytes) != crc) return absl::DataLossError(name + " fails its checksum");
  return bytes;
}

class FileInMemory final : public rocksdb::FSSequentialFile {
 public:
  explicit FileInMemory(std::string bytes) : bytes_(std::move(bytes)), rest_(bytes_) {}

  IOStatus Read(std::size_t size, const IOOptions&, rocksdb::Slice* result, char* scratch,
                IODebugContext*) override {
    *result = {scratch, rest_.copy(scratch, size)};
    return Skip(size);
  }
  IOStatus Skip(std::uint64_t size) override {
    rest_.remove_prefix(std::min<std::uint64_t>(size, rest_.size()));
    return IOStatus::OK();
  }

 private:
  const std::string bytes_;
  std::string_view rest_;
};

class StoreFiles final : public rocksdb::FileSystemWrapper {
 public:
  StoreFiles() : FileSystemWrapper(FileSystem::Default()) {}

  const char* Name() const override { return "watchkv"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions&,
                           std::unique_ptr<rocksdb::FSWritableFile>* result,
                           IODebugContext*) override {
    // A compaction that waited would sit on the very space that the log needs. One that fails
    // gives it back, and RocksDB tries again by itself.
    const bool waits = !std::exchange(next_table_is_compacted, false);
    constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC;
    Result<File> file = waits ? OpenWhenThereIsRoom(path, kFlags) : File::Open(path, kFlags);
    if (!file.ok()) return ForRocksDb(file.status());
    if (IsManifest(path)) {
      *result = std::make_unique<MarkedManifest>(*std::move(file), path);
    } else {
      *result = std::make_unique<AppendedFile>(*std::move(file), waits);
    }
    return IOStatus::OK();
  }

  IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* result,
                             IODebugContext* debug) override {
    if (!IsManifest(path)) return target()->NewSequentialFile(path, options, result, debug);
    Result<std::string> bytes = ReadManifest(path);
    if (bytes.ok()) *result = std::make_unique<FileInMemory>(std::move(*bytes));
    return ForRocksDb(bytes.status());
  }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* result,
                               IODebugContext* debug) override {
    const IOStatus status = target()->NewRandomAccessFile(path, options, result, debug);
    // RocksDB would go on to try LevelDB's name for it, and report that one.
    return status.IsPathNotFound() ? IOStatus::Corruption(Quoted(path) + " is missing") : status;
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    if (IsManifest(path)) {
      target()->DeleteFile(MarkOfManifest(path), options, debug).PermitUncheckedError();
    }
    return target()->DeleteFile(path, options, debug);
  }

  IOStatus LockFile(const std::string& path, const IOOptions& options, rocksdb::FileLock** lock,
                    IODebugContext* debug) override {
    // RocksDB would create it readable by all.
    const absl::Status created = File::Open(path, O_RDWR | O_CREAT).status();
    return created.ok() ? target()->LockFile(path, options, lock, debug) : ForRocksDb(created);
  }
};

}  // namespace

void UseStoreFiles(rocksdb::DBOptions& options) {
  // Never destroyed, as RocksDB's own is not.
  static rocksdb::Env* const env = NewCompositeEnv(std::make_shared<StoreFiles>()).release();
  options.env = env;
  options.listeners.push_back(std::make_shared<TableListener>());
  options.info_log = std::make_shared<ErrorLogger>();
}

Result<Path> FindManifest(const Path& store) {
  constexpr std::size_t kLongestLine = 64;
  const Path current = store / "CURRENT";
  if (IsMissing(current)) return Damaged(current, "it is missing");
  WATCHKV_ASSIGN_OR_RETURN(const File file, File::Open(current, O_RDONLY));
  WATCHKV_ASSIGN_OR_RETURN(std::string name, file.ReadAt(0, kLongestLine));
  const std::size_t end = name.find_first_not_of("0123456789", kManifestPrefix.size());
  if (!name.starts_with(kManifestPrefix) || end != name.size() - 1 || name.back() != '\n') {
    return Damaged(current, "it does not name a manifest");
  }
  name.pop_back();
  if (IsMissing(store / name)) return Damaged(current, "it names " + name + ", which is missing");
  return store / name;
}

Path MarkOfManifest(const Path& manifest) {
  return manifest.parent_path() /
         ("SYNCED-" + manifest.filename().native().substr(kManifestPrefix.size()));
}

}  // namespace watchkv::disk
