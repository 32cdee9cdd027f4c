#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The OpenCL calls that are recorded. Each has a letter for what it returns, a colon, and a letter for each
// argument, so that most of the recorder and of its reader is the same for all of them.
//
// | Letter | Stands for |
// |---|---|
// | c q m k p e s d | A context, queue, memory object, kernel, program, event, sampler or device |
// | E P M D | A list of events, programs, memory objects or devices. Its length is the argument before it. |
// | o r | Where the call puts its event, and its error code |
// | b | Whether it blocks |
// | 3 n | Three sizes, and one size for each dimension of a launch |
// | t z f i | Text, a list of properties, an image's format, and its description |
// | # | An error code that is returned |
// | . | Anything else |

// clang-format off
#define CLPIPE_RECORDED_FUNCTIONS(X)                                                                          \
    X(clGetDeviceIDs, "#:.....") X(clGetDeviceInfo, "#:d....") X(clCreateSubDevices, "#:d....")              \
    X(clGetExtensionFunctionAddress, ".:t") X(clGetExtensionFunctionAddressForPlatform, ".:.t")              \
    X(clCreateContext, "c:..D..r") X(clCreateContextFromType, "c:....r")                                     \
    X(clRetainContext, "#:c") X(clReleaseContext, "#:c") X(clGetContextInfo, "#:c....")                      \
    X(clGetSupportedImageFormats, "#:c.....")                                                                \
    X(clCreateCommandQueue, "q:cd.r") X(clCreateCommandQueueWithProperties, "q:cdzr")                        \
    X(clRetainCommandQueue, "#:q") X(clReleaseCommandQueue, "#:q") X(clGetCommandQueueInfo, "#:q....")       \
    X(clFlush, "#:q") X(clFinish, "#:q")                                                                     \
    X(clCreateBuffer, "m:c...r") X(clCreateBufferWithProperties, "m:c....r") X(clCreateSubBuffer, "m:m...r") \
    X(clCreateImage, "m:c.fi.r") X(clCreateImageWithProperties, "m:c..fi.r")                                 \
    X(clCreateImage2D, "m:c.f....r") X(clCreateImage3D, "m:c.f......r") X(clCreatePipe, "m:c....r")          \
    X(clCreateFromGLBuffer, "m:c..r") X(clCreateFromGLTexture, "m:c....r")                                   \
    X(clCreateFromGLTexture2D, "m:c....r") X(clCreateFromGLTexture3D, "m:c....r")                            \
    X(clCreateFromGLRenderbuffer, "m:c..r") X(clCreateFromEGLImageKHR, "m:c....r")                           \
    X(clRetainMemObject, "#:m") X(clReleaseMemObject, "#:m")                                                 \
    X(clGetMemObjectInfo, "#:m....") X(clGetImageInfo, "#:m....")                                            \
    X(clSetMemObjectDestructorCallback, "#:m..")                                                             \
    X(clCreateSampler, "s:c...r") X(clCreateSamplerWithProperties, "s:czr")                                  \
    X(clRetainSampler, "#:s") X(clReleaseSampler, "#:s") X(clGetSamplerInfo, "#:s....")                      \
    X(clCreateProgramWithSource, "p:c...r") X(clCreateProgramWithBinary, "p:c.D...r")                        \
    X(clCreateProgramWithIL, "p:c..r") X(clCreateProgramWithBuiltInKernels, "p:c.Dtr")                       \
    X(clBuildProgram, "#:p.Dt..") X(clCompileProgram, "#:p.Dt.P...") X(clLinkProgram, "p:c.Dt.P..r")         \
    X(clRetainProgram, "#:p") X(clReleaseProgram, "#:p")                                                     \
    X(clGetProgramInfo, "#:p....") X(clGetProgramBuildInfo, "#:p.....")                                      \
    X(clCreateKernel, "k:ptr") X(clCreateKernelsInProgram, "#:p...") X(clCloneKernel, "k:kr")                \
    X(clRetainKernel, "#:k") X(clReleaseKernel, "#:k") X(clGetKernelInfo, "#:k....")                         \
    X(clGetKernelWorkGroupInfo, "#:k.....") X(clGetKernelArgInfo, "#:k.....")                                \
    X(clSetKernelArg, "#:k...") X(clSetKernelArgSVMPointer, "#:k..") X(clSetKernelExecInfo, "#:k...")        \
    X(clCreateUserEvent, "e:cr") X(clCreateEventFromGLsyncKHR, "e:c.r")                                      \
    X(clCreateEventFromEGLSyncKHR, "e:c..r") X(clSetUserEventStatus, "#:e.") X(clSetEventCallback, "#:e...") \
    X(clRetainEvent, "#:e") X(clReleaseEvent, "#:e") X(clWaitForEvents, "#:.E")                              \
    X(clGetEventInfo, "#:e....") X(clGetEventProfilingInfo, "#:e....")                                       \
    X(clEnqueueNDRangeKernel, "#:qk.nnn.Eo") X(clEnqueueTask, "#:qk.Eo")                                     \
    X(clEnqueueNativeKernel, "#:q....M..Eo")                                                                 \
    X(clEnqueueReadBuffer, "#:qmb....Eo") X(clEnqueueWriteBuffer, "#:qmb....Eo")                             \
    X(clEnqueueReadBufferRect, "#:qmb333......Eo") X(clEnqueueWriteBufferRect, "#:qmb333......Eo")           \
    X(clEnqueueReadImage, "#:qmb33....Eo") X(clEnqueueWriteImage, "#:qmb33....Eo")                           \
    X(clEnqueueCopyBuffer, "#:qmm....Eo") X(clEnqueueCopyBufferRect, "#:qmm333.....Eo")                      \
    X(clEnqueueCopyImage, "#:qmm333.Eo")                                                                     \
    X(clEnqueueCopyImageToBuffer, "#:qmm33..Eo") X(clEnqueueCopyBufferToImage, "#:qmm.33.Eo")                \
    X(clEnqueueFillBuffer, "#:qm.....Eo") X(clEnqueueFillImage, "#:qm.33.Eo")                                \
    X(clEnqueueMapBuffer, ".:qmb....Eor") X(clEnqueueMapImage, ".:qmb.33...Eor")                             \
    X(clEnqueueUnmapMemObject, "#:qm..Eo") X(clEnqueueMigrateMemObjects, "#:q.M..Eo")                        \
    X(clEnqueueMarker, "#:qo") X(clEnqueueMarkerWithWaitList, "#:q.Eo") X(clEnqueueWaitForEvents, "#:q.E")   \
    X(clEnqueueBarrier, "#:q") X(clEnqueueBarrierWithWaitList, "#:q.Eo")                                     \
    X(clEnqueueAcquireGLObjects, "#:q.M.Eo") X(clEnqueueReleaseGLObjects, "#:q.M.Eo")                        \
    X(clEnqueueAcquireEGLObjectsKHR, "#:q.M.Eo") X(clEnqueueReleaseEGLObjectsKHR, "#:q.M.Eo")                \
    X(clEnqueueSVMFree, "#:q.....Eo") X(clEnqueueSVMMemcpy, "#:qb....Eo")                                    \
    X(clEnqueueSVMMemFill, "#:q.....Eo") X(clEnqueueSVMMigrateMem, "#:q.....Eo")                             \
    X(clEnqueueSVMMap, "#:qb....Eo") X(clEnqueueSVMUnmap, "#:q..Eo")
// clang-format on

namespace clpipe::trace {

enum class Api : uint16_t {
#define CLPIPE_ENUMERATOR(name, letters) name,
    CLPIPE_RECORDED_FUNCTIONS(CLPIPE_ENUMERATOR)
#undef CLPIPE_ENUMERATOR
};

struct ApiSignature {
    std::string_view name;
    char result;
    std::string_view arguments;
    /// Worked out ahead, since every call needs them. The indices are `npos` if it has no such argument.
    bool is_query = name.ends_with("Info");
    size_t error_code = arguments.find('r');
    size_t event = arguments.find('o');
};

inline constexpr std::array api_signatures{
#define CLPIPE_SIGNATURE(name, letters) \
    ApiSignature{#name, (letters)[0], std::string_view(letters).substr(2)},
    CLPIPE_RECORDED_FUNCTIONS(CLPIPE_SIGNATURE)
#undef CLPIPE_SIGNATURE
};

constexpr size_t most_api_arguments = 14;

constexpr const ApiSignature& signature_of(Api function) {
    return api_signatures[static_cast<size_t>(function)];
}

constexpr bool is_launch(Api function) {
    return function == Api::clEnqueueNDRangeKernel || function == Api::clEnqueueTask;
}

}  // namespace clpipe::trace
