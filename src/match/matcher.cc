#include "match/matcher.h"

#include <absl/hash/hash.h>

namespace watchkv::match {

// An interval tree: a treap of clauses, ordered by where their ranges begin, in which each node
// knows the clause below it that ends last.
struct Matcher::Node {
  using Link = std::unique_ptr<Node>;

  static bool Before(const Clause* a, const Clause* b) {
    const int order = a->begin().compare(b->begin());
    return order != 0 ? order < 0 : std::less()(a, b);
  }

  std::size_t priority() const { return absl::Hash<const Clause*>()(clause); }

  void Refresh() {
    furthest = clause;
    uniform = true;
    for (const Node* child : {left.get(), right.get()}) {
      if (!child || (child->uniform && *child->clause == *clause)) continue;
      uniform = false;
      if (child->furthest->EndsAfter(*furthest)) furthest = child->furthest;
    }
  }

  // Into the nodes before `pivot`, and the rest.
  static void Split(Link tree, const Clause* pivot, Link& before, Link& rest) {
    if (!tree) return;
    const bool goes_before = Before(tree->clause, pivot);
    if (goes_before) {
      Split(std::move(tree->right), pivot, tree->right, rest);
    } else {
      Split(std::move(tree->left), pivot, before, tree->left);
    }
    tree->Refresh();
    (goes_before ? before : rest) = std::move(tree);
  }

  static Link Join(Link before, Link after) {
    if (!before || !after) return before ? std::move(before) : std::move(after);
    if (before->priority() > after->priority()) {
      before->right = Join(std::move(before->right), std::move(after));
      before->Refresh();
      return before;
    }
    after->left = Join(std::move(before), std::move(after->left));
    after->Refresh();
    return after;
  }

  static void Insert(Link& tree, Link node) {
    if (!tree || node->priority() > tree->priority()) {
      Split(std::move(tree), node->clause, node->left, node->right);
      tree = std::move(node);
    } else {
      Link& side = Before(node->clause, tree->clause) ? tree->left : tree->right;
      Insert(side, std::move(node));
    }
    tree->Refresh();
  }

  static void Erase(Link& tree, const Clause* clause) {
    if (tree->clause == clause) {
      tree = Join(std::move(tree->left), std::move(tree->right));
      return;
    }
    Erase(Before(clause, tree->clause) ? tree->left : tree->right, clause);
    tree->Refresh();
  }

  static void VisitAll(const Node* node, absl::FunctionRef<void(Subscriber&)> found) {
    for (; node; node = node->right.get()) {
      VisitAll(node->left.get(), found);
      found(*node->subscriber);
    }
  }

  // `begun` says that every range here begins at or before the key.
  static void Find(const Node* node, std::string_view key, bool begun,
                   absl::FunctionRef<void(Subscriber&)> found) {
    while (node && node->furthest->EndsAfter(key)) {
      const Clause& clause = *node->clause;
      if (!begun && key < clause.begin()) {
        node = node->left.get();
        continue;
      }
      if (node->uniform) return VisitAll(clause.Admits(key) ? node : nullptr, found);
      Find(node->left.get(), key, true, found);
      const bool in_range = node->furthest == &clause || clause.EndsAfter(key);
      if (in_range && clause.Admits(key)) found(*node->subscriber);
      node = node->right.get();
    }
  }

  static void FindOverlapping(const Node* node, const KeyRange& range,
                              absl::FunctionRef<void(Subscriber&)> found) {
    for (; node && node->furthest->EndsAfter(range.begin); node = node->right.get()) {
      FindOverlapping(node->left.get(), range, found);
      if (!range.EndsAfter(node->clause->begin())) return;
      if (node->clause->EndsAfter(range.begin)) found(*node->subscriber);
    }
  }

  const Clause* clause;
  Subscriber* subscriber;
  const Clause* furthest;
  Link left;
  Link right;
  // All the clauses from here down are equal, so one test does for a crowd.
  bool uniform = true;
};

Matcher::Matcher() = default;

Matcher::Matcher(Matcher&&) noexcept = default;

Matcher::~Matcher() = default;

void Matcher::Add(Subscriber& subscriber) {
  for (const Clause& clause : subscriber.selection.clauses()) Add(subscriber, clause);
}

void Matcher::Remove(Subscriber& subscriber) {
  for (const Clause& clause : subscriber.selection.clauses()) Remove(clause);
}

void Matcher::Add(Subscriber& subscriber, const Clause& clause) {
  Node::Insert(root_, std::make_unique<Node>(Node{&clause, &subscriber}));
}

void Matcher::Remove(const Clause& clause) { Node::Erase(root_, &clause); }

void Matcher::Find(std::string_view key, absl::FunctionRef<void(Subscriber&)> found) const {
  Node::Find(root_.get(), key, false, found);
}

void Matcher::FindOverlapping(const KeyRange& range,
                              absl::FunctionRef<void(Subscriber&)> found) const {
  if (!range.empty()) Node::FindOverlapping(root_.get(), range, found);
}

}  // namespace watchkv::match
