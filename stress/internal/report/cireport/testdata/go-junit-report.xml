<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="9" errors="3" failures="3" skipped="1">
	<testsuite name="example.com/shop/crash" tests="1" failures="0" errors="1" id="0" time="0.006" timestamp="2026-12-27T11:51:41Z">
		<testcase name="TestCrashes" classname="example.com/shop/crash" time="0.000">
			<error message="No test result found"><![CDATA[panic: boom

goroutine 7 [running]:
example.com/shop/crash.TestCrashes.func1()
	/ci/my shop/crash/d_test.go:9 +0x25
created by example.com/shop/crash.TestCrashes in goroutine 6
	/ci/my shop/crash/d_test.go:9 +0x1a]]></error>
		</testcase>
	</testsuite>
	<testsuite name="example.com/shop/hang" tests="2" failures="0" errors="2" id="1" time="2.007" timestamp="2026-12-27T11:51:41Z">
		<testcase name="TestWaitsItsTurn" classname="example.com/shop/hang" time="0.000">
			<error message="No test result found"></error>
		</testcase>
		<testcase name="TestHangs" classname="example.com/shop/hang" time="0.000">
			<error message="No test result found"><![CDATA[panic: test timed out after 2s
	running tests:
		TestHangs (2s)

goroutine 5 [running]:
testing.(*M).startAlarm.func1()
	/ci/goroot/src/testing/testing.go:2802 +0x354
created by time.goFunc
	/ci/goroot/src/time/sleep.go:215 +0x2d

goroutine 1 [chan receive]:
testing.(*T).Run(0xe7cf0ad4008, {0x585b17?, 0x0?}, 0x592f08)
	/ci/goroot/src/testing/testing.go:2109 +0x4e5
testing.runTests.func1(0xe7cf0ad4008)
	/ci/goroot/src/testing/testing.go:2585 +0x3e
testing.tRunner(0xe7cf0ad4008, 0xe7cf0a8ac58)
	/ci/goroot/src/testing/testing.go:2036 +0xea
testing.runTests({0x587bd0, 0x10}, {0x589561, 0x15}, 0xe7cf0a90108, {0x6cc8a0, 0x2, 0x2}, {0xc2c45cd14d9c4ed3, 0x773c1000, ...})
	/ci/goroot/src/testing/testing.go:2583 +0x505
testing.(*M).Run(0xe7cf0a8e320)
	/ci/goroot/src/testing/testing.go:2443 +0x6ac
main.main()
	_testmain.go:48 +0x9b

goroutine 18 [chan receive]:
testing.(*T).Parallel(0xe7cf0ad4248)
	/ci/goroot/src/testing/testing.go:1803 +0x230
example.com/shop/hang.TestWaitsItsTurn(0xe7cf0ad4248?)
	/ci/my shop/hang/c_test.go:8 +0x13
testing.tRunner(0xe7cf0ad4248, 0x592f10)
	/ci/goroot/src/testing/testing.go:2036 +0xea
created by testing.(*T).Run in goroutine 1
	/ci/goroot/src/testing/testing.go:2101 +0x4c5

goroutine 19 [sleep]:
time.Sleep(0x34630b8a000)
	/ci/goroot/src/runtime/time.go:363 +0x165
example.com/shop/hang.TestHangs(0xe7cf0ad4488?)
	/ci/my shop/hang/c_test.go:9 +0x1d
testing.tRunner(0xe7cf0ad4488, 0x592f08)
	/ci/goroot/src/testing/testing.go:2036 +0xea
created by testing.(*T).Run in goroutine 1
	/ci/goroot/src/testing/testing.go:2101 +0x4c5]]></error>
		</testcase>
	</testsuite>
	<testsuite name="example.com/shop/plain" tests="5" failures="2" errors="0" id="2" skipped="1" time="0.004" timestamp="2026-12-27T11:51:41Z">
		<testcase name="TestFirst" classname="example.com/shop/plain" time="0.000"></testcase>
		<testcase name="TestOrder" classname="example.com/shop/plain" time="0.000">
			<failure message="Failed"></failure>
		</testcase>
		<testcase name="TestOrder/is_fine" classname="example.com/shop/plain" time="0.000"></testcase>
		<testcase name="TestOrder/is_wrong" classname="example.com/shop/plain" time="0.000">
			<failure message="Failed"><![CDATA[    b_test.go:8: no]]></failure>
		</testcase>
		<testcase name="TestLast" classname="example.com/shop/plain" time="0.000">
			<skipped message="Skipped"><![CDATA[    b_test.go:10: ]]></skipped>
		</testcase>
	</testsuite>
	<testsuite name="example.com/shop/specs" tests="1" failures="1" errors="0" id="3" time="0.021" timestamp="2026-12-27T11:51:41Z">
		<testcase name="TestShop" classname="example.com/shop/specs" time="0.020">
			<failure message="Failed"><![CDATA[Running Suite: Shop - /ci/my shop/specs
=============================================
Random Seed: [1m1798372294[0m

Will run [1m8[0m of [1m8[0m specs
[38;5;10m•[0m
[38;5;243m------------------------------[0m
[38;5;9m• [FAILED] [0.000 seconds][0m
[0mAn order [38;5;9m[1m[It] fails[0m [38;5;204m[slow][0m
[38;5;243m/ci/my shop/specs/a_test.go:16[0m

  [38;5;9m[FAILED] no[0m
  [38;5;9mIn [1m[It][0m[38;5;9m at: [1m/ci/my shop/specs/a_test.go:16[0m [38;5;243m@ 12/27/26 11:51:34.183[0m
[38;5;243m------------------------------[0m
[38;5;9m• [FAILED] [0.000 seconds][0m
[0mAn order [38;5;9m[1m[It] has a name
of two lines[0m
[38;5;243m/ci/my shop/specs/a_test.go:17[0m

  [38;5;9m[FAILED] no[0m
  [38;5;9mIn [1m[It][0m[38;5;9m at: [1m/ci/my shop/specs/a_test.go:17[0m [38;5;243m@ 12/27/26 11:51:34.19[0m
[38;5;243m------------------------------[0m
[38;5;13m• [PANICKED] [0.000 seconds][0m
[0mAn order [38;5;13m[1m[It] panics[0m
[38;5;243m/ci/my shop/specs/a_test.go:18[0m

  [38;5;13m[PANICKED] Test Panicked[0m
  [38;5;13mIn [1m[It][0m[38;5;13m at: [1m/ci/my shop/specs/a_test.go:18[0m [38;5;243m@ 12/27/26 11:51:34.19[0m

  [38;5;13mboom[0m

  [38;5;13mFull Stack Trace[0m
    example.com/shop/specs.init.func1.4()
    	/ci/my shop/specs/a_test.go:18 +0x25
[38;5;243m------------------------------[0m
[38;5;214m• [TIMEDOUT] [0.005 seconds][0m
[0mAn order [38;5;214m[1m[It] times out[0m
[38;5;243m/ci/my shop/specs/a_test.go:19[0m

  [38;5;214m[TIMEDOUT] A spec timeout occurred[0m
  [38;5;214mIn [1m[It][0m[38;5;214m at: [1m/ci/my shop/specs/a_test.go:19[0m [38;5;243m@ 12/27/26 11:51:34.194[0m

  [1mThis is the Progress Report generated when the spec timeout occurred:[0m
    [0mAn order[0m [1m[38;5;214mtimes out[0m (Spec Runtime: 4ms)
      [38;5;243m/ci/my shop/specs/a_test.go:19[0m
      In [1m[38;5;214m[It][0m (Node Runtime: 4ms)
        [38;5;243m/ci/my shop/specs/a_test.go:19[0m

      [1m[4mSpec Goroutine[0m
      [38;5;214mgoroutine 16 [chan receive][0m
      [38;5;214m[1m> example.com/shop/specs.init.func1.5({0x8cacb0?, 0x7c9cf272960?})[0m
          [38;5;214m[1m/ci/my shop/specs/a_test.go:19[0m
            | It("has a name\nof two lines", func() { Fail("no") })
            | It("panics", func() { panic("boom") })
            [1m[38;5;214m> It("times out", SpecTimeout(time.Millisecond), func(ctx SpecContext) { <-ctx.Done() })[0m
            | It("passes on a retry", FlakeAttempts(2), func() {
            | 	if attempts++; attempts == 1 {
        [38;5;243mgithub.com/onsi/ginkgo/v2/internal.(*Suite).runNode.func3()[0m
          [38;5;243m/ci/go/pkg/mod/github.com/onsi/ginkgo/v2@v2.22.0/internal/suite.go:894[0m
        [38;5;243mgithub.com/onsi/ginkgo/v2/internal.(*Suite).runNode in goroutine 7[0m
          [38;5;243m/ci/go/pkg/mod/github.com/onsi/ginkgo/v2@v2.22.0/internal/suite.go:881[0m
[38;5;243m------------------------------[0m
[38;5;10m↺ [FLAKEY TEST - TOOK 2 ATTEMPTS TO PASS] [0.001 seconds][0m
[0mAn order [38;5;10m[1mpasses on a retry[0m
[38;5;243m/ci/my shop/specs/a_test.go:20[0m
[38;5;243m------------------------------[0m
[38;5;204m• [ABORTED] [0.000 seconds][0m
[0mAn order [38;5;204m[1m[It] aborts[0m
[38;5;243m/ci/my shop/specs/a_test.go:25[0m

  [38;5;204m[ABORTED] enough[0m
  [38;5;204mIn [1m[It][0m[38;5;204m at: [1m/ci/my shop/specs/a_test.go:25[0m [38;5;243m@ 12/27/26 11:51:34.196[0m
[38;5;243m------------------------------[0m
[38;5;14mS[0m

[38;5;9m[1mSummarizing 5 Failures:[0m
  [38;5;9m[FAIL][0m [0mAn order [38;5;9m[1m[It] fails[0m [38;5;204m[slow][0m
  [38;5;243m/ci/my shop/specs/a_test.go:16[0m
  [38;5;9m[FAIL][0m [0mAn order [38;5;9m[1m[It] has a name
  of two lines[0m
  [38;5;243m/ci/my shop/specs/a_test.go:17[0m
  [38;5;13m[PANICKED!][0m [0mAn order [38;5;13m[1m[It] panics[0m
  [38;5;243m/ci/my shop/specs/a_test.go:18[0m
  [38;5;214m[TIMEDOUT][0m [0mAn order [38;5;214m[1m[It] times out[0m
  [38;5;243m/ci/my shop/specs/a_test.go:19[0m
  [38;5;204m[ABORTED][0m [0mAn order [38;5;204m[1m[It] aborts[0m
  [38;5;243m/ci/my shop/specs/a_test.go:25[0m

[38;5;9m[1mRan 7 of 8 Specs in 0.014 seconds[0m
[38;5;9m[1mFAIL![0m -- [38;5;10m[1m2 Passed[0m | [38;5;9m[1m5 Failed[0m | [38;5;228m[1m1 Flaked[0m | [38;5;11m[1m0 Pending[0m | [38;5;14m[1m1 Skipped[0m]]></failure>
		</testcase>
	</testsuite>
</testsuites>
