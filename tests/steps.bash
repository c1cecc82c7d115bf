# shellcheck shell=bash
# Captures that the suites of xstep share.

export PARTS=step_ns,device_compute_ns,collective_ns,device_to_device_ns,input_ns,output_ns,launch_ns,host_compute_ns,compile_ns,other_ns
export STEPS=$FIXTURES/steps

# async_gpus FILE HOST COMPUTE_NS: four steps, 1000 ns apart, whose kernels run after their markers.
# The host waits 500 ns for each batch. GPU 1 computes longer, and GPU 0 waits in its all-reduce.
async_gpus() {
    mkspace "$1" <<EOF
host $2
plane /host:CPU
line 1 python
repeat 4 1000 train 0 600 _r=1 step_num={i}
repeat 4 1000 IteratorGetNext 0 500
repeat 4 1000 cuGraphLaunch 520 20 correlation_id=1{i}
repeat 4 1000 cuLaunchKernel 560 20 correlation_id=2{i}
plane /device:GPU:0
line 7 'Stream #7(Compute)'
repeat 4 1000 gemm 600 100 correlation_id=1{i} kernel_details=regs:8
line 8 'Stream #8(Compute)'
repeat 4 1000 ncclDevKernel_AllReduce 680 220 correlation_id=2{i} kernel_details=regs:8
plane /device:GPU:1
line 7 'Stream #7(Compute)'
repeat 4 1000 gemm 600 $3 correlation_id=1{i} kernel_details=regs:8
line 8 'Stream #8(Compute)'
repeat 4 1000 ncclDevKernel_AllReduce 850 50 correlation_id=2{i} kernel_details=regs:8
EOF
}
