#include "backends/opencl/driver.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <cstring>

#include "core/base/lines.h"

#ifdef __SANITIZE_ADDRESS__
/// PoCL never frees its compiler.
extern "C" const char* __lsan_default_suppressions() { return "leak:libpocl\nleak:libLLVM\n"; }
#endif

namespace oned::opencl {
namespace {

constexpr int64_t kSlackBytes = 16 * sizeof(float);

std::string describe(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
      return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
      return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "the device is out of memory";
    case CL_OUT_OF_RESOURCES:
      return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY:
      return "the driver is out of memory";
    default:
      return concat("OpenCL error ", status);
  }
}

void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS) fail("cannot ", action, ": ", describe(status));
}

/// Calls a function of the API that makes an object and reports through its last parameter.
template <class Object, class... Parameters, class... Arguments>
Handle<Object> create(const char* action, Object* (*function)(Parameters...),
                      Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Handle<Object> object(function(arguments..., &status));
  check(status, action);
  return object;
}

template <class Query, class... Keys>
std::string text_of(Query query, Keys... keys) {
  size_t size = 0;
  check(query(keys..., 0, nullptr, &size), "query the driver");
  std::string text(size, '\0');
  check(query(keys..., size, text.data(), nullptr), "query the driver");
  return std::string(trim(text.c_str()));
}

template <class T>
T property(cl_device_id device, cl_device_info key) {
  T value{};
  check(clGetDeviceInfo(device, key, sizeof value, &value, nullptr), "query the device");
  return value;
}

std::string identity_of(cl_device_id device) {
  return concat(text_of(clGetDeviceInfo, device, CL_DEVICE_NAME), ", ",
                property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS), " compute units, driver ",
                text_of(clGetDeviceInfo, device, CL_DRIVER_VERSION));
}

bool is_usable(cl_device_id device) {
  const std::string version = text_of(clGetDeviceInfo, device, CL_DEVICE_VERSION);
  // The kernels rely on these, which the embedded profile leaves optional.
  constexpr cl_device_fp_config kNeeded = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
  return !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1") &&
         property<cl_bool>(device, CL_DEVICE_AVAILABLE) &&
         property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) &&
         property<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) &&
         (property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) & kNeeded) == kNeeded;
}

/// Groups here have one axis, whose own limit may be below that of a whole group.
size_t longest_group(cl_device_id device) {
  std::vector<size_t> sizes(property<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, std::span(sizes).size_bytes(),
                        sizes.data(), nullptr),
        "query the device");
  return sizes.at(0);
}

cl_device_id find_device(std::string_view wanted) {
  constexpr cl_uint kMost = 32;
  cl_platform_id platforms[kMost];
  cl_uint platform_count = 0;
  require(clGetPlatformIDs(kMost, platforms, &platform_count) == CL_SUCCESS && platform_count > 0,
          "there is no OpenCL device: no driver is installed");
  std::vector<std::string> others;
  for (const cl_device_type type :
       {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}) {
    for (cl_platform_id platform : std::span(platforms, std::min(platform_count, kMost))) {
      cl_device_id devices[kMost];
      cl_uint count = 0;
      if (clGetDeviceIDs(platform, type, kMost, devices, &count) != CL_SUCCESS) continue;
      for (cl_device_id device : std::span(devices, std::min(count, kMost))) {
        if (!is_usable(device)) continue;
        others.push_back(identity_of(device));
        if (strcasestr(others.back().c_str(), std::string(wanted).c_str())) return device;
      }
    }
  }
  require(!others.empty(),
          "there is no OpenCL device: the drivers offer none with OpenCL 1.2 and IEEE floats");
  fail("there is no OpenCL device named '", wanted, "', only ", join(others, "; "));
}

/// The first line that speaks of an error, or else the first.
std::string_view gist_of(std::string_view log) {
  const size_t error = log.find("error");
  if (error != std::string_view::npos) log.remove_prefix(log.rfind('\n', error) + 1);
  return log.empty() ? "the driver gives no reason" : take_line(log);
}

}  // namespace

void Release::operator()(_cl_command_queue* queue) const {
  clFinish(queue);
  clReleaseCommandQueue(queue);
}
void Release::operator()(_cl_context* context) const { clReleaseContext(context); }
void Release::operator()(_cl_kernel* kernel) const { clReleaseKernel(kernel); }
void Release::operator()(_cl_mem* memory) const { clReleaseMemObject(memory); }
void Release::operator()(_cl_program* program) const { clReleaseProgram(program); }

std::string Code::binary() const {
  const auto get = [&](cl_program_info key, size_t size, void* to) {
    return clGetProgramInfo(program_.get(), key, size, to, nullptr) == CL_SUCCESS;
  };
  size_t size = 0;
  if (!get(CL_PROGRAM_BINARY_SIZES, sizeof size, &size)) return {};
  std::string binary(size, '\0');
  char* start = binary.data();
  return get(CL_PROGRAM_BINARIES, sizeof start, static_cast<void*>(&start)) ? binary : "";
}

void CommandQueue::write(std::span<const std::byte> from, const Memory& to, int64_t offset) {
  check(clEnqueueWriteBuffer(handle_.get(), to.handle.get(), CL_TRUE, offset, from.size(),
                             from.data(), 0, nullptr, nullptr),
        "write to the OpenCL device");
}

void CommandQueue::read(const Memory& from, std::span<std::byte> to) {
  check(clEnqueueReadBuffer(handle_.get(), from.handle.get(), CL_TRUE, 0, to.size(), to.data(), 0,
                            nullptr, nullptr),
        "read from the OpenCL device");
}

void CommandQueue::launch(const Code& code, std::string_view arguments,
                          std::span<const Memory* const> buffers, size_t items, size_t group) {
  const std::scoped_lock lock(code.mutex_);
  cl_kernel kernel = code.kernel_.get();
  check(clSetKernelArg(kernel, 0, arguments.size(), arguments.data()), "set a kernel's arguments");
  for (cl_uint i = 0; i < buffers.size(); ++i) {
    cl_mem memory = buffers[i] != nullptr ? buffers[i]->handle.get() : nullptr;
    check(clSetKernelArg(kernel, i + 1, sizeof(cl_mem), static_cast<void*>(&memory)),
          "set a kernel's arguments");
  }
  check(clEnqueueNDRangeKernel(handle_.get(), kernel, 1, nullptr, &items, &group, 0, nullptr,
                               nullptr),
        "start an OpenCL kernel");
}

void CommandQueue::finish() { check(clFinish(handle_.get()), "finish the OpenCL device's work"); }

Driver::Driver(std::string_view wanted)
    : device_(find_device(wanted)),
      identity_(identity_of(device_)),
      is_cpu_((property<cl_device_type>(device_, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0),
      native_lanes_(
          static_cast<int>(property<cl_uint>(device_, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT))),
      divides_exactly_((property<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) &
                        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0),
      largest_buffer_(
          static_cast<int64_t>(property<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE))),
      context_(create("open the OpenCL device", clCreateContext, nullptr, 1, &device_, nullptr,
                      nullptr)),
      own_queue_(std::make_unique<CommandQueue>(open_queue())) {}

std::unique_ptr<Memory> Driver::allocate(int64_t bytes) const {
  require(bytes <= largest_buffer_ - kSlackBytes, "cannot allocate ", bytes,
          " bytes: the OpenCL device's limit for a buffer is ", largest_buffer_ - kSlackBytes);
  auto memory = std::make_unique<Memory>(create("allocate on the OpenCL device", clCreateBuffer,
                                                context_.get(), CL_MEM_READ_WRITE,
                                                bytes + kSlackBytes, nullptr));
  // Drivers allocate at the first use. That must be now, while the plan can still change.
  static constexpr std::byte kZeros[kSlackBytes] = {};
  own_queue_->write(kZeros, *memory, bytes);
  own_queue_->finish();
  return memory;
}

std::unique_ptr<Memory> Driver::copy_of(std::span<const std::byte> bytes) const {
  std::unique_ptr<Memory> memory = allocate(std::ssize(bytes));
  if (!bytes.empty()) own_queue_->write(bytes, *memory);
  // A write may return once the driver has its own copy, but other queues are about to read.
  own_queue_->finish();
  return memory;
}

CommandQueue Driver::open_queue() const {
  return CommandQueue(
      create("open an OpenCL queue", clCreateCommandQueue, context_.get(), device_, 0));
}

std::unique_ptr<Code> Driver::compile(std::string_view source, const std::string& kernel,
                                      const std::string& options) const {
  const char* text = source.data();
  const size_t size = source.size();
  return build(create("create an OpenCL program", clCreateProgramWithSource, context_.get(), 1,
                      &text, &size),
               kernel, options);
}

std::unique_ptr<Code> Driver::load(std::string_view binary, const std::string& kernel,
                                   const std::string& options) const {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  return build(create("load an OpenCL program", clCreateProgramWithBinary, context_.get(), 1,
                      &device_, &size, &bytes, nullptr),
               kernel, options);
}

std::unique_ptr<Code> Driver::build(Handle<_cl_program> program, const std::string& kernel,
                                    const std::string& options) const {
  const std::string all = concat("-cl-std=CL1.2 -w ", options,
                                 divides_exactly_ ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  if (clBuildProgram(program.get(), 1, &device_, all.c_str(), nullptr, nullptr) != CL_SUCCESS) {
    fail("the OpenCL driver cannot build the kernel '", kernel, "': ",
         gist_of(text_of(clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG)));
  }
  auto code = std::make_unique<Code>();
  code->kernel_ = create("create an OpenCL kernel", clCreateKernel, program.get(), kernel.c_str());
  code->program_ = std::move(program);
  size_t largest = 0;
  check(clGetKernelWorkGroupInfo(code->kernel_.get(), device_, CL_KERNEL_WORK_GROUP_SIZE,
                                 sizeof largest, &largest, nullptr),
        "query a kernel");
  code->largest_group_ = static_cast<int64_t>(std::min(largest, longest_group(device_)));
  return code;
}

}  // namespace oned::opencl
