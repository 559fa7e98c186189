#include "cli/import_spool.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstdlib>

#include "cli/import_line.h"

namespace watchkv::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

absl::Status SpoolFailure() {
  return absl::InternalError(
      absl::ErrnoToStatus(errno, "cannot use a temporary file in $TMPDIR or /tmp").message());
}

absl::Status BadLine(std::int64_t number, absl::string_view why) {
  return Invalid(fmt::format("line {}: {}", number, std::string(why)));
}

std::FILE* OpenTemporary() {
  const char* folder = std::getenv("TMPDIR");
  std::string path = fmt::format("{}/watchkv-XXXXXX", folder && *folder != '\0' ? folder : "/tmp");
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return nullptr;
  unlink(path.c_str());
  return fdopen(descriptor, "w+");
}

// Returns false at the end. Unlike getline, it stops a little past `longest`.
bool ReadLine(std::FILE* input, std::size_t longest, std::string& line) {
  line.clear();
  for (int byte = 0; line.size() <= longest && (byte = getc_unlocked(input)) != '\n';) {
    if (byte == EOF) return !line.empty() && std::ferror(input) == 0;
    line.push_back(static_cast<char>(byte));
  }
  return true;
}

// Zero for a pipe.
std::uint64_t SizeOf(std::FILE* input) {
  struct stat facts{};
  return fstat(fileno(input), &facts) == 0 && S_ISREG(facts.st_mode) ? facts.st_size : 0;
}

// In protobuf: a tag, the size at seven bits to a byte, and the bytes. An empty field is left out.
std::int64_t FieldBytes(std::uint64_t size) {
  return size == 0 ? 0 : static_cast<std::int64_t>(1 + (std::bit_width(size) + 6) / 7 + size);
}

}  // namespace

std::int64_t ImportSpool::Entry::put_bytes() const {
  return FieldBytes(key.size()) + FieldBytes(value.size());
}

std::int64_t ImportSpool::Entry::txn_bytes() const { return FieldBytes(FieldBytes(put_bytes())); }

Result<ImportSpool> ImportSpool::Fill(const ImportCommand& command, admin::Progress& progress) {
  const auto unreadable = [&command] {
    return Invalid(
        std::string(absl::ErrnoToStatus(errno, "cannot read " + command.file).message()));
  };
  const Stream input(command.file == "-" ? stdin : std::fopen(command.file.c_str(), "r"),
                     std::fclose);
  if (!input) return unreadable();
  ImportSpool spool(Stream(OpenTemporary(), std::fclose));
  if (!spool.file_) return SpoolFailure();

  // JSON may spend six bytes on one.
  const std::size_t longest = 6 * command.max_request_bytes + 4096;
  const std::uint64_t total = SizeOf(input.get());
  std::uint64_t done = 0;
  std::string line;
  for (std::int64_t number = 1; ReadLine(input.get(), longest, line); ++number) {
    if (line.size() > longest) return BadLine(number, "it is too long to be one key and value");
    WATCHKV_RETURN_IF_ERROR(spool.Add(number, line, command.max_request_bytes));
    progress.Show("checking", admin::Progress::Unit::kBytes, done, total);
    done += line.size() + 1;
  }
  if (std::ferror(input.get()) != 0) return unreadable();
  if (std::fseek(spool.file_.get(), 0, SEEK_SET) != 0) return SpoolFailure();
  return spool;
}

absl::Status ImportSpool::Add(std::int64_t number, std::string_view line,
                              std::int64_t max_request_bytes) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.find_first_not_of(" \t\r") == line.npos) return absl::OkStatus();
  Result<ImportedKey> parsed = ParseImportLine(line);
  if (!parsed.ok()) return BadLine(number, parsed.status().message());
  const Entry entry{number, std::move(parsed->key), std::move(parsed->value)};
  if (entry.put_bytes() > max_request_bytes) {
    return BadLine(number, fmt::format("its key and value need a request of {} bytes; if the "
                                       "server takes that, pass its --max-request-bytes",
                                       entry.put_bytes()));
  }
  ++size_;
  if (parsed->leased) ++leased_;
  const std::array<std::int64_t, 3> head{number, std::ssize(entry.key), std::ssize(entry.value)};
  std::fwrite(head.data(), sizeof(head), 1, file_.get());
  std::fwrite(entry.key.data(), 1, entry.key.size(), file_.get());
  std::fwrite(entry.value.data(), 1, entry.value.size(), file_.get());
  return std::ferror(file_.get()) == 0 ? absl::OkStatus() : SpoolFailure();
}

Result<ImportSpool::Entry> ImportSpool::Take() {
  const auto read = [this](void* into, std::size_t size) {
    return std::fread(into, 1, size, file_.get()) == size;
  };
  std::array<std::int64_t, 3> head{};
  if (!read(head.data(), sizeof(head))) return SpoolFailure();
  Entry entry{head[0], std::string(head[1], '\0'), std::string(head[2], '\0')};
  if (!read(entry.key.data(), head[1]) || !read(entry.value.data(), head[2])) return SpoolFailure();
  return entry;
}

}  // namespace watchkv::cli
