// Classifies each image that a line of standard input names, also after the daemon has restarted.

#include <algorithm>
#include <fstream>
#include <iostream>
#include <oned.hpp>

int main() try {
  const oned::client::Client client;
  const auto image = client.shared_buffer<float>(28 * 28);
  oned::client::Request request("fashion");
  request.input("image", {1, 28, 28, 1}, image.get());
  request.timeout = std::chrono::seconds(30);

  for (std::string path; std::getline(std::cin, path);) {
    std::ifstream file(path, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(image.get()), sizeof(float) * 28 * 28)) {
      throw std::runtime_error("cannot read " + path);
    }
    const std::vector<float> scores = client.infer(request).values<float>(0);
    const auto best = std::max_element(scores.begin(), scores.end()) - scores.begin();
    std::cout << "class " << best << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
