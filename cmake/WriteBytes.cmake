# cmake -DFROM=FILE -DTO=FILE -P WriteBytes.cmake: writes a file's bytes as the initialiser of an array of char.
file(READ ${FROM} bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" bytes "${bytes}")
file(WRITE ${TO} "${bytes}")
