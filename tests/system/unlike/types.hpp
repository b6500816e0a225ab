// Types that have the same size on Linux and on Windows, and another layout.
#pragma once

struct Letter {
  wchar_t code;
  int place;
};

struct Flags {
  char low : 4;
  short high : 4;
  int rest;
};

struct Count {
  long value;
  double weight;
};
