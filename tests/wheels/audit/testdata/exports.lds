{
  global: PyInit_*; stray_*;
  local: *;
};
