#include <treadle/kernel.hpp>

struct Node {
  Node* next;  // error: 'nodes[].next' is a raw pointer
};
TREADLE_KERNEL void f(std::span<Node> nodes) { nodes[0].next = nullptr; }
