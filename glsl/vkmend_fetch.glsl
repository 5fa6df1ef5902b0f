// GL's framebuffer fetch built-ins for stock glslang, on top of GL_EXT_shader_tile_image.
//
// Put this text in a fragment shader (GLSL 4.60 or ESSL 3.10 and later) after its #version and
// #extension lines and before its outputs, or include it there:
//
//     #version 460
//     #extension GL_GOOGLE_include_directive : require
//     #include "vkmend_fetch.glsl"
//     layout(location = 0) out vec4 color;
//     void main() { color = 1.0 - gl_LastFragData[0]; }
//
// glslang does not know GL_EXT_shader_framebuffer_fetch. A shader that keeps its #extension line for
// that must say `enable`, which is only a warning, and not `require`.
//
// On the device, enable VK_EXT_shader_tile_image and its read access features.
//
//     vec4  gl_LastFragData[i]     the colour at location i, which need not be a constant
//     vec4  gl_LastFragColorARM    the colour at location 0
//     float gl_LastFragDepthARM
//     int   gl_LastFragStencilARM
//
// Define any of these first:
//
//     VKMEND_FETCH_TARGETS      the length of gl_LastFragData, from 1 (the default) to 8. Using the
//                               array reads every element, so count only the targets you need. They
//                               cannot have integer formats: read those as `inout` outputs, or
//                               through tile images of your own.
//     VKMEND_FETCH_PER_SAMPLE   for multisampled targets: the shader runs once for each sample and
//                               reads that one. Needs sampleRateShading, and ESSL 3.20. Without it,
//                               every read is of the first sample that the fragment covers.
//     VKMEND_FETCH_NONCOHERENT  as in GL_EXT_shader_framebuffer_fetch_non_coherent: colour reads see
//                               only what was drawn before your last barrier, and no draw is cut.

#ifndef VKMEND_FETCH_GLSL
#define VKMEND_FETCH_GLSL

#extension GL_EXT_shader_tile_image : require
#ifdef GL_ES
#extension GL_OES_sample_variables : enable
#endif

#ifndef VKMEND_FETCH_TARGETS
#define VKMEND_FETCH_TARGETS 1
#endif

#ifdef VKMEND_FETCH_NONCOHERENT
layout(non_coherent_color_attachment_readEXT) in;
#endif

#ifdef GL_ES
precision highp attachmentEXT;
#endif
layout(location = 0) tileImageEXT attachmentEXT vkmend_targets[VKMEND_FETCH_TARGETS];

// Macros, not functions or globals: a shader then reads only what it names.
#ifdef VKMEND_FETCH_PER_SAMPLE
#define VKMEND_SAMPLE gl_SampleID
#else
// Nothing orders a read of a sample that the fragment does not cover.
#define VKMEND_SAMPLE max(findLSB(gl_SampleMaskIn[0]), 0)
#endif
#define VKMEND_COLOR(i) colorAttachmentReadEXT(vkmend_targets[i], VKMEND_SAMPLE)
#define gl_LastFragDepthARM depthAttachmentReadEXT(VKMEND_SAMPLE)
#define gl_LastFragStencilARM int(stencilAttachmentReadEXT(VKMEND_SAMPLE))

#define gl_LastFragColorARM VKMEND_COLOR(0)

#define VKMEND_COLORS_2 VKMEND_COLOR(0), VKMEND_COLOR(1)
#define VKMEND_COLORS_4 VKMEND_COLORS_2, VKMEND_COLOR(2), VKMEND_COLOR(3)
#define VKMEND_COLORS_6 VKMEND_COLORS_4, VKMEND_COLOR(4), VKMEND_COLOR(5)

#if VKMEND_FETCH_TARGETS == 1
#define gl_LastFragData vec4[](VKMEND_COLOR(0))
#elif VKMEND_FETCH_TARGETS == 2
#define gl_LastFragData vec4[](VKMEND_COLORS_2)
#elif VKMEND_FETCH_TARGETS == 3
#define gl_LastFragData vec4[](VKMEND_COLORS_2, VKMEND_COLOR(2))
#elif VKMEND_FETCH_TARGETS == 4
#define gl_LastFragData vec4[](VKMEND_COLORS_4)
#elif VKMEND_FETCH_TARGETS == 5
#define gl_LastFragData vec4[](VKMEND_COLORS_4, VKMEND_COLOR(4))
#elif VKMEND_FETCH_TARGETS == 6
#define gl_LastFragData vec4[](VKMEND_COLORS_6)
#elif VKMEND_FETCH_TARGETS == 7
#define gl_LastFragData vec4[](VKMEND_COLORS_6, VKMEND_COLOR(6))
#elif VKMEND_FETCH_TARGETS == 8
#define gl_LastFragData vec4[](VKMEND_COLORS_6, VKMEND_COLOR(6), VKMEND_COLOR(7))
#else
#error VKMEND_FETCH_TARGETS must be from 1 to 8
#endif

#endif
