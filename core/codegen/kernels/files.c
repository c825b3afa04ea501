struct nn_port {
  void* data;
  size_t bytes;
};

static int nn_read_port(const char* path, const struct nn_port* port) {
  FILE* file = fopen(path, "rb");
  int fits;
  if (!file) {
    perror(path);
    return 0;
  }
  fits = fread(port->data, 1, port->bytes, file) == port->bytes && fgetc(file) == EOF;
  if (ferror(file)) {
    perror(path);
    fits = 0;
  } else if (!fits) {
    fprintf(stderr, "%s: this input takes exactly %lu raw bytes\n", path,
            (unsigned long)port->bytes);
  }
  fclose(file);
  return fits;
}

static int nn_write_port(const char* path, const struct nn_port* port) {
  FILE* file = fopen(path, "wb");
  int written = file && fwrite(port->data, 1, port->bytes, file) == port->bytes;
  if (file && fclose(file) != 0) written = 0;
  if (!written) perror(path);
  return written;
}

/* `ports` has the inputs, then the outputs, as the command line does. Returns the exit status. */
static int nn_run_on_files(int argc, char** argv, const struct nn_port* ports, void (*run)(void)) {
  int port = 0;
  if (argc != 1 + MODEL_INPUTS + MODEL_OUTPUTS) {
    fprintf(stderr, "usage: give a raw file for each of %d inputs, then for each of %d outputs\n",
            MODEL_INPUTS, MODEL_OUTPUTS);
    return 2;
  }
  for (; port < MODEL_INPUTS; ++port) {
    if (!nn_read_port(argv[1 + port], &ports[port])) return 1;
  }
  run();
  for (; port < MODEL_INPUTS + MODEL_OUTPUTS; ++port) {
    if (!nn_write_port(argv[1 + port], &ports[port])) return 1;
  }
  return 0;
}
