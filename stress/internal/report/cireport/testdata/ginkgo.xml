<?xml version="1.0" encoding="UTF-8"?>
  <testsuites tests="8" disabled="1" errors="2" failures="3" time="0.007222696">
      <testsuite name="Shop" package="/ci/my shop/specs" tests="8" disabled="0" skipped="1" errors="2" failures="3" time="0.007222696" timestamp="2026-12-27T11:51:43">
          <properties>
              <property name="SuiteSucceeded" value="false"></property>
              <property name="SuiteHasProgrammaticFocus" value="false"></property>
              <property name="SpecialSuiteFailureReason" value=""></property>
              <property name="SuiteLabels" value="[]"></property>
              <property name="RandomSeed" value="1798372303"></property>
              <property name="RandomizeAllSpecs" value="false"></property>
              <property name="LabelFilter" value=""></property>
              <property name="FocusStrings" value=""></property>
              <property name="SkipStrings" value=""></property>
              <property name="FocusFiles" value=""></property>
              <property name="SkipFiles" value=""></property>
              <property name="FailOnPending" value="false"></property>
              <property name="FailOnEmpty" value="false"></property>
              <property name="FailFast" value="false"></property>
              <property name="FlakeAttempts" value="0"></property>
              <property name="DryRun" value="false"></property>
              <property name="ParallelTotal" value="1"></property>
              <property name="OutputInterceptorMode" value=""></property>
          </properties>
          <testcase name="[It] An order passes" classname="Shop" status="passed" time="0.000111845">
              <system-err>&gt; Enter [It] passes - /ci/my shop/specs/a_test.go:15 @ 12/27/26 11:51:43.55&#xA;&lt; Exit [It] passes - /ci/my shop/specs/a_test.go:15 @ 12/27/26 11:51:43.55 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] An order fails [slow]" classname="Shop" status="failed" time="0.000246856">
              <failure message="no" type="failed">[FAILED] no&#xA;In [It] at: /ci/my shop/specs/a_test.go:16 @ 12/27/26 11:51:43.55&#xA;</failure>
              <system-err>&gt; Enter [It] fails - /ci/my shop/specs/a_test.go:16 @ 12/27/26 11:51:43.55&#xA;[FAILED] no&#xA;In [It] at: /ci/my shop/specs/a_test.go:16 @ 12/27/26 11:51:43.55&#xA;&lt; Exit [It] fails - /ci/my shop/specs/a_test.go:16 @ 12/27/26 11:51:43.55 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] An order has a name&#xA;of two lines" classname="Shop" status="failed" time="0.00011427">
              <failure message="no" type="failed">[FAILED] no&#xA;In [It] at: /ci/my shop/specs/a_test.go:17 @ 12/27/26 11:51:43.551&#xA;</failure>
              <system-err>&gt; Enter [It] has a name&#xA;of two lines - /ci/my shop/specs/a_test.go:17 @ 12/27/26 11:51:43.551&#xA;[FAILED] no&#xA;In [It] at: /ci/my shop/specs/a_test.go:17 @ 12/27/26 11:51:43.551&#xA;&lt; Exit [It] has a name&#xA;of two lines - /ci/my shop/specs/a_test.go:17 @ 12/27/26 11:51:43.551 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] An order panics" classname="Shop" status="panicked" time="5.9528e-05">
              <error message="boom" type="panicked">[PANICKED] Test Panicked&#xA;In [It] at: /ci/my shop/specs/a_test.go:18 @ 12/27/26 11:51:43.551&#xA;&#xA;boom&#xA;&#xA;Full Stack Trace&#xA;  example.com/shop/specs.init.func1.4()&#xA;  &#x9;/ci/my shop/specs/a_test.go:18 +0x25&#xA;</error>
              <system-err>&gt; Enter [It] panics - /ci/my shop/specs/a_test.go:18 @ 12/27/26 11:51:43.551&#xA;[PANICKED] Test Panicked&#xA;In [It] at: /ci/my shop/specs/a_test.go:18 @ 12/27/26 11:51:43.551&#xA;&#xA;boom&#xA;&#xA;Full Stack Trace&#xA;  example.com/shop/specs.init.func1.4()&#xA;  &#x9;/ci/my shop/specs/a_test.go:18 +0x25&#xA;&lt; Exit [It] panics - /ci/my shop/specs/a_test.go:18 @ 12/27/26 11:51:43.551 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] An order times out" classname="Shop" status="timedout" time="0.005547164">
              <failure message="A spec timeout occurred" type="timedout">[TIMEDOUT] A spec timeout occurred&#xA;In [It] at: /ci/my shop/specs/a_test.go:19 @ 12/27/26 11:51:43.552&#xA;&#xA;This is the Progress Report generated when the spec timeout occurred:&#xA;  An order times out (Spec Runtime: 1ms)&#xA;    /ci/my shop/specs/a_test.go:19&#xA;    In [It] (Node Runtime: 1ms)&#xA;      /ci/my shop/specs/a_test.go:19&#xA;&#xA;    Spec Goroutine&#xA;    goroutine 10 [chan receive]&#xA;    &gt; example.com/shop/specs.init.func1.5({0x8cacb0?, 0x20871a9f6990?})&#xA;        /ci/my shop/specs/a_test.go:19&#xA;          | It(&#34;has a name\nof two lines&#34;, func() { Fail(&#34;no&#34;) })&#xA;          | It(&#34;panics&#34;, func() { panic(&#34;boom&#34;) })&#xA;          &gt; It(&#34;times out&#34;, SpecTimeout(time.Millisecond), func(ctx SpecContext) { &lt;-ctx.Done() })&#xA;          | It(&#34;passes on a retry&#34;, FlakeAttempts(2), func() {&#xA;          | &#x9;if attempts++; attempts == 1 {&#xA;      github.com/onsi/ginkgo/v2/internal.(*Suite).runNode.func3()&#xA;        /ci/go/pkg/mod/github.com/onsi/ginkgo/v2@v2.22.0/internal/suite.go:894&#xA;      github.com/onsi/ginkgo/v2/internal.(*Suite).runNode in goroutine 20&#xA;        /ci/go/pkg/mod/github.com/onsi/ginkgo/v2@v2.22.0/internal/suite.go:881&#xA;</failure>
              <system-err>&gt; Enter [It] times out - /ci/my shop/specs/a_test.go:19 @ 12/27/26 11:51:43.551&#xA;[TIMEDOUT] A spec timeout occurred&#xA;In [It] at: /ci/my shop/specs/a_test.go:19 @ 12/27/26 11:51:43.552&#xA;&#xA;This is the Progress Report generated when the spec timeout occurred:&#xA;  An order times out (Spec Runtime: 1ms)&#xA;    /ci/my shop/specs/a_test.go:19&#xA;    In [It] (Node Runtime: 1ms)&#xA;      /ci/my shop/specs/a_test.go:19&#xA;&#xA;    Spec Goroutine&#xA;    goroutine 10 [chan receive]&#xA;    &gt; example.com/shop/specs.init.func1.5({0x8cacb0?, 0x20871a9f6990?})&#xA;        /ci/my shop/specs/a_test.go:19&#xA;          | It(&#34;has a name\nof two lines&#34;, func() { Fail(&#34;no&#34;) })&#xA;          | It(&#34;panics&#34;, func() { panic(&#34;boom&#34;) })&#xA;          &gt; It(&#34;times out&#34;, SpecTimeout(time.Millisecond), func(ctx SpecContext) { &lt;-ctx.Done() })&#xA;          | It(&#34;passes on a retry&#34;, FlakeAttempts(2), func() {&#xA;          | &#x9;if attempts++; attempts == 1 {&#xA;      github.com/onsi/ginkgo/v2/internal.(*Suite).runNode.func3()&#xA;        /ci/go/pkg/mod/github.com/onsi/ginkgo/v2@v2.22.0/internal/suite.go:894&#xA;      github.com/onsi/ginkgo/v2/internal.(*Suite).runNode in goroutine 20&#xA;        /ci/go/pkg/mod/github.com/onsi/ginkgo/v2@v2.22.0/internal/suite.go:881&#xA;&lt; Exit [It] times out - /ci/my shop/specs/a_test.go:19 @ 12/27/26 11:51:43.556 (6ms)&#xA;</system-err>
          </testcase>
          <testcase name="[It] An order passes on a retry" classname="Shop" status="passed" time="0.000239815">
              <system-err>&gt; Enter [It] passes on a retry - /ci/my shop/specs/a_test.go:20 @ 12/27/26 11:51:43.557&#xA;[FAILED] Failure recorded during attempt 1:&#xA;not yet&#xA;In [It] at: /ci/my shop/specs/a_test.go:22 @ 12/27/26 11:51:43.557&#xA;&lt; Exit [It] passes on a retry - /ci/my shop/specs/a_test.go:20 @ 12/27/26 11:51:43.557 (0s)&#xA;&#xA;Attempt #1 Failed.  Retrying ↺ @ 12/27/26 11:51:43.557&#xA;&#xA;&gt; Enter [It] passes on a retry - /ci/my shop/specs/a_test.go:20 @ 12/27/26 11:51:43.557&#xA;&lt; Exit [It] passes on a retry - /ci/my shop/specs/a_test.go:20 @ 12/27/26 11:51:43.557 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] An order aborts" classname="Shop" status="aborted" time="0.000141008">
              <failure message="enough" type="aborted">[ABORTED] enough&#xA;In [It] at: /ci/my shop/specs/a_test.go:25 @ 12/27/26 11:51:43.557&#xA;</failure>
              <system-err>&gt; Enter [It] aborts - /ci/my shop/specs/a_test.go:25 @ 12/27/26 11:51:43.557&#xA;[ABORTED] enough&#xA;In [It] at: /ci/my shop/specs/a_test.go:25 @ 12/27/26 11:51:43.557&#xA;&lt; Exit [It] aborts - /ci/my shop/specs/a_test.go:25 @ 12/27/26 11:51:43.557 (0s)&#xA;</system-err>
          </testcase>
          <testcase name="[It] An order is never reached" classname="Shop" status="skipped" time="0">
              <skipped message="skipped"></skipped>
          </testcase>
      </testsuite>
  </testsuites>